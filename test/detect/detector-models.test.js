import { createRequire } from 'node:module';
import fc from 'fast-check';
import { detectAll } from 'jschardet';
import { expect, test } from 'vitest';
import { OFFERED_ENCODINGS } from '../../src/input/code-page.ts';

// `require` goes round the patches.
const whole = createRequire(import.meta.url)('jschardet');

const scores = (detect, bytes, detectEncodings) =>
  detect(bytes, { minimumThreshold: 0, detectEncodings }).map(({ encoding, confidence }) => [encoding, confidence]);

const between = (min, max) => fc.integer({ min, max });
// Pairs from 0xB0 0xA1 up are valid in the multi-byte encodings too.
const letter = fc.oneof(fc.tuple(between(97, 122)), fc.tuple(between(0xb0, 0xc5), between(0xa1, 0xdf)));
const anyLetter = fc.oneof(letter, fc.tuple(between(0x80, 0xff)));
const textOf = (letters) =>
  fc
    .array(fc.array(letters, { minLength: 2, maxLength: 8 }), { minLength: 1, maxLength: 40 })
    .map((words) => Uint8Array.from(words.flatMap((word) => [...word.flat(), 32])));

test('with only the models that we keep, the detector gives the scores that it gives with all', () => {
  const scored = new Set();
  fc.assert(
    fc.property(fc.oneof(textOf(letter), textOf(anyLetter)), (bytes) => {
      const expected = scores(whole.detectAll, bytes, OFFERED_ENCODINGS);
      expect(scores(detectAll, bytes, OFFERED_ENCODINGS)).toEqual(expected);
      for (const [encoding] of expected) scored.add(encoding?.toLowerCase());
    }),
    { seed: 1, numRuns: 200 },
  );
  expect([...scored]).toEqual(expect.arrayContaining(OFFERED_ENCODINGS));
});

test('and it has lost the others', () => {
  const koi8 = Uint8Array.of(0xd0, 0xd2, 0xc9, 0xd7, 0xc5, 0xd4, 0x20, 0xcd, 0xc9, 0xd2);
  expect(scores(detectAll, koi8, ['koi8-r'])).not.toEqual(scores(whole.detectAll, koi8, ['koi8-r']));
});
