// Reads a file's first rows, and tries each cell as its column's type.
import type { Problem } from '../base/problem.js';
import { Batch } from '../core/batch.js';
import type { Owner } from '../core/owner.js';
import { Writer } from '../core/writer.js';
import { cellsOf } from '../formats/csv/sniff/sample.js';
import type { RowFile } from '../formats/table.js';
import { isOpen, type StyledColumn } from '../schema/styles.js';
import { valueProblem } from '../schema/value-faults.js';

export const PREVIEW_ROWS = 20;

export interface Preview {
  rows: (string | null)[][];
  /** In line order. */
  problems: Problem[];
}

function* badValues(owner: Owner, batch: Batch, rows: number, column: StyledColumn): Generator<Problem> {
  const { source, type, style } = column;
  const writer = new Writer(owner, { format: 'binary', columns: [{ source, type, local: style }] });
  for (let from = 0; from < rows; ) {
    const { next: row, fault } = writer.write(batch, from);
    from = fault ? row + 1 : row;
    // What only a server can judge is no problem yet, and an open style is a question.
    const excused = fault === 'UNSURE' || (fault?.startsWith('OTHER_') && isOpen(column));
    if (fault && row < rows && !excused) yield valueProblem(fault, column, batch.line(row), batch.cell(row, source));
  }
  writer.close();
}

export async function readPreview(owner: Owner, file: RowFile, columns: readonly StyledColumn[]): Promise<Preview> {
  const rows: Preview['rows'] = [];
  const problems: Problem[] = [];
  while (rows.length < PREVIEW_ROWS && problems.length < PREVIEW_ROWS * (columns.length + 1)) {
    const next = await file.next();
    if (!next) break;
    if (!(next instanceof Batch)) {
      problems.push(next.problem);
      continue;
    }
    const count = Math.min(next.rows, PREVIEW_ROWS - rows.length);
    for (let row = 0; row < count; row++) rows.push(cellsOf(next, row));
    for (const column of columns) problems.push(...badValues(owner, next, count, column));
  }
  return { rows, problems: problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)) };
}
