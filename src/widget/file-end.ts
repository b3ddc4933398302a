// Previews a file's last rows as they will be stored, and finds the questions that they raise, such as about a footer.
import { readLast, typedRows } from '../codec/preview.js';
import { reopen } from '../codec/reopen.js';
import { type BadRow, isBad, type Part } from '../formats/table.js';
import type { Question } from '../schema/question.js';
import { isOpen } from '../schema/styles.js';
import type { Destination } from './destination.js';
import { endOf } from './file-tail.js';
import { type PreviewRow, previewRows, typingFor } from './preview-rows.js';
import type { Reading } from './reading.js';

export interface FileEnd {
  rows: PreviewRow[];
  questions: Question[];
}

const END_ROWS = 5;

async function readTypedEnd(
  file: File,
  reading: Reading,
  destination: Destination,
  signal: AbortSignal,
): Promise<FileEnd> {
  const { importDialect, lead, targets, zone, fields, preview } = reading;
  const { blob, dialect } = await endOf(file, { encoding: reading.dialect.encoding, header: true, ...importDialect });
  const { matcher, typing } = typingFor(destination, [...new Array(lead).fill(null), ...targets], zone);
  // An import reads the last rows in the styles that the first have shown.
  const settled = new Map(fields.filter(({ spelling }) => spelling && !isOpen(spelling)).map((one) => [one.cell, one]));
  const styled = (next: Part | BadRow) =>
    isBad(next) ? next : { ...next, schema: { fields: next.schema.fields.map((own) => settled.get(own.cell) ?? own) } };
  return reopen(blob, { dialect, matcher, signal }, async (open, hints) => {
    const last = await readLast(open, END_ROWS, (next) =>
      typedRows(styled(next), isBad(next) ? 1 : next.batch.rows, hints, typing),
    );
    open.finish();
    const rows = previewRows(last, hints.questions, reading, destination);
    if (blob === file) {
      const questions = hints.questions.filter(
        ({ option }) => importDialect[option as 'header'] === undefined || option === 'skipFooter',
      );
      return { rows: rows.filter(({ line }) => line > (preview.at(-1)?.line ?? 0)), questions };
    }
    // Without the rows above, only what ends the file can be checked, and no line has a number.
    const footers = hints.questions.filter(({ option, choices }) => option === 'skipFooter' && choices.length > 1);
    return { rows, questions: footers.map((question) => ({ ...question, line: undefined, secondTable: undefined })) };
  });
}

/** An end that cannot be read is not shown. The import then says what is wrong with it. */
export function readEnd(file: File, reading: Reading, destination: Destination, signal: AbortSignal): Promise<FileEnd> {
  return readTypedEnd(file, reading, destination, signal).catch(() => ({ rows: [], questions: [] }));
}
