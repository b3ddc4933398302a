// Whether time is linear and memory flat for awkward input: each at one size, and at four times that.
import assert from 'node:assert/strict';
import { INPUTS } from './awkward-inputs.js';
import { emptyTable, withDatabase } from './database.js';
import { milliseconds, times } from './harness/tables.js';
import { apart, megabytes, race, row, scaled, table, wanted } from './measure.js';

const FACTOR = 4;
// Quadratic time would give 16.
const MOST_GROWTH = 6;

const nameOf = (call) => `\`${call === 'rejects' ? 'importFile' : call}\``;

export const awkward = () =>
  withDatabase(async ({ db, url }) => {
    table(`Awkward input, at a quarter of its size and in full`, ['Input', 'Call', 'Time', 'Growth', 'Memory']);
    for (const [input, described] of Object.entries(INPUTS)) {
      if (!wanted(input)) continue;
      const { calls, unit, rows = (size) => size, columns = 'id int, v text' } = described;
      const quarter = scaled(described.size / FACTOR);
      for (const call of calls) {
        const at = (size) => ({
          ...apart('awkward', 'awkward', { input, call, size, url }),
          before: () => emptyTable(db, columns),
          check: ({ output }) => assert.equal(output, rows(size)),
        });
        const { small, large } = await race({ small: at(quarter), large: at(FACTOR * quarter) });
        const growth = large.ms / small.ms;
        const missed = growth > MOST_GROWTH;
        const cells = [
          `${input}: ${(FACTOR * quarter).toLocaleString('en')} ${unit}`,
          nameOf(call),
          `${milliseconds(small.ms)} → ${milliseconds(large.ms)}`,
          times(growth) + (missed ? ', not linear' : ''),
          `${megabytes(small.memory)} → ${megabytes(large.memory)}`,
        ];
        row(cells, { small, large, growth, missed });
      }
    }
  });
