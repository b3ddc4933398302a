// Arrays do not nest, so a query takes a column of arrays as an array of their texts. A piece that was expected
// to go by COPY has them in binary form. If a query needs it after all, they are printed here.
import { concatBytes } from '../../../base/bytes.js';
import { problemError } from '../../../base/problem.js';
import { Batch } from '../../../core/batch.js';
import { Reader } from '../../../core/reader.js';
import { Writer } from '../../../core/writer.js';
import { resolveDialect } from '../../../formats/copy/dialect.js';
import { binaryHeader } from '../../../formats/copy/output.js';
import { valueProblem } from '../../../schema/value-faults.js';
import { serverTraits } from '../../catalog/session-settings.js';
import { storedType } from '../../plan/plan.js';
import type { LoadContext } from '../context.js';
import type { FilledColumn } from '../layout.js';
import type { Piece } from '../piece.js';
import { type Fields, textFields } from './column-arrays.js';

/** One column of the piece, as fields of text. */
export function arrayTexts({ owner, settings }: LoadContext, piece: Piece, place: number): Fields {
  const { column } = piece.layout.columns[place] as FilledColumn;
  const reader = new Reader(owner, {
    ...resolveDialect({ format: 'binary' }, 'read'),
    spreadsheet: false,
    spaceAfterDelimiter: false,
    maxRowBytes: piece.bytes.length + binaryHeader().length,
    firstLine: 1,
  });
  const writer = new Writer(owner, {
    format: 'text',
    delimiter: '\t',
    null: '\\N',
    columns: [{ source: place, type: storedType(column.type) }],
    // With its offset, an instant means the same in any zone.
    server: { ...serverTraits(settings), utc: true },
  });
  try {
    const lines: Uint8Array[] = [];
    reader.setColumns(piece.layout.columns.length);
    reader.push(binaryHeader());
    reader.push(piece.bytes);
    for (let done = 0; done < piece.rows; ) {
      const batch = reader.next();
      if (!(batch instanceof Batch)) throw new Error('the core cannot read rows that it wrote');
      for (let row = 0; row < batch.rows; ) {
        const { next, fault } = writer.write(batch, row);
        if (fault) throw problemError(valueProblem(fault, column, piece.origins.line(done + next), null));
        lines.push(writer.bytes());
        row = next;
      }
      done += batch.rows;
    }
    return textFields({ bytes: concatBytes(lines), rows: piece.rows }, 1);
  } finally {
    reader.close();
    writer.close();
  }
}
