// The public codec against what a JavaScript program would otherwise use. Copies in and out of wasm count.
import assert from 'node:assert/strict';
import { crc32c as nativeCrc32c } from '@node-rs/crc32';
import { createCRC32 } from 'hash-wasm';
import { convert, crc32c, formatSync } from 'pg-copy-wasm';
import { stringify } from 'uuid';
import { heading, race, report } from './measure.js';
import { randomSource, WORKLOADS } from './workloads.js';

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

const HEADER_BYTES = 19;
const encoder = new TextEncoder();

function uuidsInJavaScript(bytes) {
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  const chunks = [];
  for (let at = HEADER_BYTES; view.getInt16(at) > 0; ) {
    const ids = new Array(view.getInt32(at + 18));
    at += 26;
    for (let i = 0; i < ids.length; i++, at += 20) ids[i] = stringify(bytes, at + 4);
    chunks.push(encoder.encode(`{${ids.join(',')}}\n`));
  }
  return chunks;
}

function intsInJavaScript(bytes) {
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  const chunks = [];
  for (let at = HEADER_BYTES; view.getInt16(at) > 0; ) {
    const lines = [];
    for (; lines.length < 4096 && view.getInt16(at) > 0; at += 26) {
      lines.push([view.getInt32(at + 6), view.getInt32(at + 14), view.getInt32(at + 22)].join('\t'));
    }
    chunks.push(encoder.encode(`${lines.join('\n')}\n`));
  }
  return chunks;
}

export async function printing() {
  heading('Binary to text', 'Ours', 'JavaScript');
  const peers = [
    ['uuids', "the uuid package's `stringify` and `join`", uuidsInJavaScript, 10],
    ['ints', '`DataView`, `join` and `TextEncoder`', intsInJavaScript, 3],
  ];
  for (const [name, description, inJavaScript, atLeast] of peers) {
    const { types, rows: makeRows } = WORKLOADS[name];
    const rows = makeRows();
    const binary = formatSync(rows, { format: 'binary', types });
    const expected = Buffer.from(
      rows
        .splice(0)
        .map((row) => `${row.join('\t')}\n`)
        .join(''),
    );
    const check = (chunks) => assert(Buffer.concat(chunks).equals(expected));
    const run = async () => {
      const chunks = [];
      for await (const chunk of convert(binary, { from: { format: 'binary' }, to: { format: 'text' }, types }))
        chunks.push(chunk);
      return chunks;
    };
    const { ours, theirs } = await race({ ours: { run, check }, theirs: { run: () => inJavaScript(binary), check } });
    report(`\`${name}\`, against ${description}`, ours, theirs, { atLeast });
  }
}
