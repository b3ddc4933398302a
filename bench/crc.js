// `crc32c` against what a JavaScript program would otherwise use. Copies in and out of wasm count.
import assert from 'node:assert/strict';
import { crc32c as nativeCrc32c } from '@node-rs/crc32';
import { createCRC32 } from 'hash-wasm';
import { crc32c } from 'pg-copy-wasm';
import { heading, race, report } from './measure.js';
import { randomSource } from './workloads.js';

const CRC32C_POLYNOMIAL = 0x82f63b78;

export async function crc() {
  const random = randomSource();
  const blocks = Array.from({ length: 8 }, () => Buffer.from(Array.from({ length: 65_536 }, () => random(256))));
  const hasher = await createCRC32(CRC32C_POLYNOMIAL);
  const expected = blocks.map((block) => nativeCrc32c(block));
  const contestant = (checksum) => ({
    run: () => Array.from({ length: 4096 }, (_, i) => checksum(blocks[i % blocks.length])),
    check: (sums) => assert.deepEqual(sums.slice(0, blocks.length), expected),
  });
  const { ours, wasm, native } = await race({
    ours: contestant((block) => crc32c(block)),
    wasm: contestant((block) => Number.parseInt(hasher.init().update(block).digest(), 16)),
    native: contestant((block) => nativeCrc32c(block)),
  });
  heading('CRC32C of 4,096 blocks of 64 KiB', 'Ours', 'Peer');
  report('hash-wasm', ours, wasm, { atLeast: 3 });
  report('@node-rs/crc32, which is native', ours, native, { atLeast: 1 });
}
