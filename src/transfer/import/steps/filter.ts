// `filter`: leaves out the rows that the caller does not want.
import { invalidOption } from '../../../base/error.js';
import { fileOrigins } from '../../../formats/origins.js';
import type { Part, TableReader } from '../../../formats/table.js';
import type { ImportContext } from '../context.js';
import type { ImportOptions } from '../options.js';
import { CellTexts, rowOf } from './cell-texts.js';
import { withStep } from './step.js';
import { callOnRow } from './validate.js';

/** A function that forgets to return would else skip every row. */
function keeps(answer: unknown): boolean {
  if (answer === undefined) throw invalidOption('filter returned nothing, and must return true or false');
  return !!answer;
}

/** The kept rows as one batch, since a piece for each run of rows would cost more than the rows do. */
function only(part: Part, rows: readonly number[]): Part {
  const all = part.origins(part.batch, true);
  const { start } = part.batch;
  const origins: Part['origins'] = (batch, withText) => {
    const lines = fileOrigins(batch, false);
    if (!withText) return lines;
    const place = (row: number) => rows[batch.start - start + row] as number;
    return {
      line: lines.line,
      text: (row) => all.text(place(row)),
      cell: (row, cell) => all.cell(place(row), cell),
      textBytes: Math.ceil((all.textBytes * batch.rows) / rows.length),
      withoutText: () => lines,
    };
  };
  return { batch: part.batch.keep(rows), schema: part.schema, origins };
}

/** `onSkip` gets the number of rows that were left out of each batch. */
export function filtered(
  source: TableReader,
  context: ImportContext,
  filter: NonNullable<ImportOptions['filter']>,
  onSkip: (rows: number) => void,
): TableReader {
  const texts = new CellTexts(context.owner, ({ fields }) => fields);
  return withStep(source, async function* (part) {
    const { batch } = part;
    const { fields, rows } = texts.read(part);
    const kept: number[] = [];
    for (const [at, cells] of rows.entries()) {
      // The load will refuse a row that cannot be read, and say why.
      const answer =
        !cells || callOnRow(context, 'filter', batch.line(at), () => filter(rowOf(part, fields, at, cells)), keeps);
      if (answer instanceof Promise ? await answer : answer) kept.push(at);
    }
    onSkip(batch.rows - kept.length);
    if (kept.length > 0) yield kept.length === batch.rows ? part : only(part, kept);
  });
}
