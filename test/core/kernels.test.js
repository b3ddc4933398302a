import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FAULTS } from '../../src/core/faults.ts';
import { KINDS } from '../../src/core/kinds.ts';
import { joinChecksums } from '../../src/core/stateless.ts';
import { crc32c, parseSync } from '../../src/index.ts';
import { onScalarTwin, outcome } from '../support/bytes.js';

function bitwiseCrc(bytes) {
  let crc = ~0;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  }
  return ~crc >>> 0;
}

test('crc32c gives the standard check value', () => {
  expect(crc32c(Buffer.from('123456789'))).toBe(0xe3069283);
  expect(crc32c(new Uint8Array())).toBe(0);
  expect(() => crc32c('123456789')).toThrow(/Uint8Array/);
});

test('crc32c equals the bitwise definition, at any length and in any two parts, and leaves its input alone', async () => {
  const data = Uint8Array.from({ length: 300_000 }, (_, i) => Math.imul(i ^ (i >> 7), 2654435761) >>> 24);
  const before = Buffer.from(data);
  const lengths = fc.oneof(fc.nat(1000), fc.integer({ min: 3300, max: 4200 }), fc.nat(data.length - 16));
  await fc.assert(
    fc.asyncProperty(fc.nat(15), lengths, fc.nat(), async (start, length, place) => {
      const bytes = data.subarray(start, start + length);
      const [expected, cut] = [bitwiseCrc(bytes), place % (length + 1)];
      expect(crc32c(bytes)).toBe(expected);
      expect(crc32c(bytes.subarray(cut), crc32c(bytes.subarray(0, cut)))).toBe(expected);
      expect(joinChecksums(crc32c(bytes.subarray(0, cut)), crc32c(bytes.subarray(cut)), length - cut)).toBe(expected);
      expect(await onScalarTwin(() => crc32c(bytes))).toBe(expected);
    }),
  );
  expect(before.equals(data)).toBe(true);
});

test('UTF-8 is judged as Node judges it, wherever in a vector the fault lies', async () => {
  const edges = fc.constantFrom(
    0x7f,
    0x80,
    0x8f,
    0x90,
    0x9f,
    0xa0,
    0xbf,
    0xc0,
    0xc1,
    0xc2,
    0xdf,
    0xe0,
    0xe1,
    0xed,
    0xef,
    0xf0,
    0xf3,
    0xf4,
    0xf5,
    0xff,
  );
  const around = fc
    .array(fc.constantFrom('a', 'é', '東', '😀', 'z'.repeat(31)), { maxLength: 12 })
    .map((parts) => Buffer.from(parts.join('')));
  const property = fc.asyncProperty(
    around,
    fc.array(edges, { minLength: 1, maxLength: 4 }),
    around,
    async (before, middle, after) => {
      const bytes = Buffer.concat([before, Buffer.from(middle), after]);
      const read = () => outcome(() => parseSync(bytes, { format: 'csv' }));
      expect(await read()).toEqual(isUtf8(bytes) ? { value: [[bytes.toString()]] } : { code: '22021' });
      expect(await onScalarTwin(read)).toEqual(await read());
    },
  );
  await fc.assert(property, { numRuns: 5000 });
});

test('the lists that C and TypeScript share are in the same order', () => {
  const names = (header, pattern) =>
    readFileSync(new URL(`../../wasm/${header}`, import.meta.url), 'utf8').match(pattern);
  expect(names('fault.h', /(?<=^ {2})[A-Z_]+(?=,)/gm).slice(1)).toEqual(FAULTS.slice(1));
  expect(names('types/type.h', /(?<=^ {2}KIND_)\w+(?=,)/gm)).toEqual([
    ...KINDS.map((kind) => kind.toUpperCase()),
    'COUNT',
  ]);
});
