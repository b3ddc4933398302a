import assert from 'node:assert/strict';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { plainWriter } from '../../bench/contestants/plain-writer.js';
import { digestOfRows, LineSum } from '../../bench/contestants/tally.js';
import { race } from '../../bench/harness/race.js';
import { formatSync } from '../../src/index.js';

test.each(['text', 'csv'])('the tuned writer does the whole job of format, in %s', (format) => {
  const unit = fc.constantFrom('a', '"', ',', '\n', '\r', '\t', '\\', 'é', '😀', 'x'.repeat(30));
  const cell = fc.option(fc.string({ unit }));
  fc.assert(
    fc.property(fc.array(fc.tuple(cell, cell), { minLength: 1 }), (rows) => {
      const chunks = [];
      const writer = plainWriter(format, (chunk) => chunks.push(chunk));
      for (const row of rows) writer.row(row);
      writer.end();
      expect(String(Buffer.concat(chunks))).toBe(String(Buffer.from(formatSync(rows, { format }))));
    }),
  );
});

test('a wrong output ends the race, and every contestant is closed', async () => {
  const closed = [];
  const giving = (answer) => ({
    run: () => answer,
    check: (output) => assert.equal(output, 4),
    close: () => closed.push(answer),
  });
  await expect(race({ right: giving(4), hasty: giving(5) })).rejects.toThrow("the output of 'hasty' is wrong");
  expect(closed).toEqual([4, 5]);
});

test('the digests see a changed, moved or missing character', () => {
  const variants = ['ab,c\nd,e\n', 'a,bc\nd,e\n', 'ab,c\nd,f\n', 'ab\nc,d,e\n', 'ab,c\n', 'ab,e\nd,c\n'];
  const ofRows = (text) => digestOfRows(text.split('\n').map((line) => line.split(',')));
  const ofLines = (text) => new LineSum().add(Buffer.from(text)).sum;
  expect(new Set(variants.map(ofRows)).size).toBe(variants.length);
  expect(new Set(variants.map(ofLines)).size).toBe(variants.length);
  expect(ofLines('d,e\nab,c\n')).toBe(ofLines(variants[0]));
});
