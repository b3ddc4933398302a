// `crc32c` against what a JavaScript program would otherwise use. The copy into wasm counts.
import assert from 'node:assert/strict';
import { crc32c as nativeCrc32c } from '@node-rs/crc32';
import { createCRC32 } from 'hash-wasm';
import { crc32c } from 'pg-copy-wasm';
import { heading, race, report, scaled } from './measure.js';
import { randomSource } from './workloads.js';

const CRC32C_POLYNOMIAL = 0x82f63b78;

export function randomBlocks() {
  const random = randomSource();
  return Array.from({ length: 8 }, () => Buffer.from(Array.from({ length: 65_536 }, () => random(256))));
}

export function checksumming(blocks, checksum) {
  const run = (of) => Array.from({ length: scaled(4096) }, (_, i) => of(blocks[i % blocks.length]));
  const expected = run((block) => nativeCrc32c(block));
  return { run: () => run(checksum), check: (sums) => assert.deepEqual(sums, expected) };
}

export async function crc() {
  const [blocks, hasher] = [randomBlocks(), await createCRC32(CRC32C_POLYNOMIAL)];
  const { ours, wasm, native } = await race({
    ours: checksumming(blocks, (block) => crc32c(block)),
    wasm: checksumming(blocks, (block) => Number.parseInt(hasher.init().update(block).digest(), 16)),
    native: checksumming(blocks, (block) => nativeCrc32c(block)),
  });
  heading('CRC32C', 'Ours', 'Peer');
  report('hash-wasm', ours, wasm);
  report('@node-rs/crc32, which is native', ours, native);
}
