// The two readings of a file's first rows that inspect makes. Each opens the file as an import does.

import type { Problem } from '../base/problem.js';
import type { Warnings } from '../base/warnings.js';
import type { Batch } from '../core/batch.js';
import type { Owner } from '../core/owner.js';
import { Writer } from '../core/writer.js';
import type { Hints, OpenFile } from '../formats/format.js';
import { type BadRow, isBad, type Part, type SchemaField } from '../formats/table.js';
import { SAMPLE_BYTES } from '../input/lookahead.js';
import { closeWithNotes } from '../schema/notes.js';
import { isOpen } from '../schema/styles.js';
import { type Guess, Survey } from '../schema/type-guess.js';
import type { ColumnType } from '../schema/types.js';
import { valueProblem } from '../schema/value-faults.js';

const PREVIEW_ROWS = 20;
const SAMPLE_ROWS = 200;

/** Gives the first rows: those of the preview, and more while they are short. `shown` is how many are in the preview. */
async function readStart(file: OpenFile, visit: (next: Part | BadRow, shown: number) => void): Promise<void> {
  for (let [rows, bad, bytes] = [0, 0, 0]; bad < SAMPLE_ROWS && (rows < PREVIEW_ROWS || bytes < SAMPLE_BYTES); ) {
    const next = await file.next();
    if (!next) return;
    const room = Math.max(0, PREVIEW_ROWS - rows);
    if (isBad(next)) {
      visit(next, Math.min(room, 1));
      [bad, bytes] = [bad + 1, bytes + next.text.length];
      continue;
    }
    // A key may first come in any line of the sample, so all of those count.
    const most = next.schema.keyed ? Infinity : SAMPLE_ROWS - rows;
    const batch = next.batch.slice(0, Math.min(next.batch.rows, most));
    visit({ ...next, batch }, Math.min(room, batch.rows));
    if (batch.rows === most) return;
    [rows, bytes] = [rows + batch.rows, bytes + batch.textBytes + 1];
  }
}

/** For a file that was opened with no types: its first rows as they are written, and the types that they suggest. */
export async function readAsWritten(file: OpenFile): Promise<{ rows: (string | null)[][]; guesses: Guess[] }> {
  const fields = file.schema?.fields ?? [];
  const surveys = fields.map(() => new Survey());
  const rows: (string | null)[][] = [];
  await readStart(file, (next, shown) => {
    if (isBad(next)) return;
    for (let row = 0; row < shown; row++) rows.push(next.batch.cells(row));
    if (!next.schema.binary) fields.forEach(({ cell }, at) => void surveys[at]?.add(next.batch, cell));
  });
  return { rows, guesses: file.chooseTypes(fields, surveys) };
}

function* badValues(
  owner: Owner,
  batch: Batch,
  field: SchemaField,
  type: ColumnType,
  warnings: Warnings,
): Generator<Problem> {
  const { name, cell, spelling } = field;
  const writer = new Writer(owner, { format: 'binary', columns: [{ source: cell, type, spelling }] });
  for (let from = 0; from < batch.rows; ) {
    const { next: row, fault } = writer.write(batch, from);
    from = fault ? row + 1 : row;
    // What only a server can judge is no problem yet, and a style that is still open is a question.
    const excused = fault === 'UNSURE' || (fault?.startsWith('OTHER_') && spelling && isOpen(spelling));
    if (fault && !excused) yield valueProblem(fault, { name, type }, batch.line(row), batch.cell(row, cell));
  }
  closeWithNotes(writer, warnings);
}

/** For a file that was opened with types: what is wrong with the preview's rows, in line order, and how the last were read. */
export async function readAsTyped(
  file: OpenFile,
  { owner, warnings }: Hints,
  typeOf: (field: SchemaField) => ColumnType | undefined,
): Promise<{ problems: Problem[]; fields: readonly SchemaField[] }> {
  const problems: Problem[] = [];
  let fields = file.schema?.fields ?? [];
  await readStart(file, (next, shown) => {
    if (!isBad(next)) fields = next.schema.fields;
    if (shown === 0) return;
    if (isBad(next)) return void problems.push(next.problem);
    for (const field of fields) {
      const type = typeOf(field);
      if (type) problems.push(...badValues(owner, next.batch.slice(0, shown), field, type, warnings));
    }
  });
  return { problems: problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)), fields };
}
