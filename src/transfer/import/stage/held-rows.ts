// Keeps the rows that wait for a later segment: for their parent row, or in a sync, for the deletion of the row that
// has their unique value.
import { concatBytes } from '../../../base/bytes.js';
import { CopyError } from '../../../base/error.js';
import type { RowOrigins } from '../../../formats/origins.js';
import { weightOf } from '../piece.js';
import type { Rows } from './rows.js';
import type { Stage } from './stage.js';
import { rowStart, type StagedPiece } from './staged-piece.js';

const MAX_HELD_BYTES = 256 * 1024 * 1024;

/** A copy, so that the rest of the piece can be freed. Of the cells, it keeps those that a key's violation may quote. */
function someOf(piece: StagedPiece, rows: readonly number[], quoted: ReadonlySet<string>): StagedPiece {
  const { origins: whole, layout, bytes } = piece;
  if (piece.isValidated && rows.length === piece.rows) return piece;
  const cells = layout.columns.flatMap(({ column, source }) =>
    typeof source === 'number' && quoted.has(column.name) ? source : [],
  );
  const lines = rows.map((row) => whole.line(row));
  const texts = rows.map((row) => whole.text(row));
  const values = rows.map((row) => cells.map((cell) => whole.cell(row, cell)));
  const origins: RowOrigins = {
    line: (row) => lines[row] as number,
    text: (row) => texts[row] as string,
    cell: (row, cell) => values[row]?.[cells.indexOf(cell)],
    textBytes: texts.reduce((sum, text) => sum + text.length, 0),
    withoutText: () => origins,
  };
  const parts = rows.map((row) => bytes.subarray(rowStart(piece, row), rowStart(piece, row + 1)));
  let end = 0;
  const rowEnds = Uint32Array.from(parts, (part) => {
    end += part.length;
    return end;
  });
  return {
    ...piece,
    bytes: concatBytes(parts).slice(),
    recycle: undefined,
    rows: rows.length,
    rowEnds,
    origins,
    isValidated: true,
  };
}

export function holdRows(stage: Stage, rows: Rows): StagedPiece[] {
  const { otherKeys, selfReferences, table } = stage.target;
  const quoted = new Set([
    ...otherKeys.flatMap(({ reads }) => reads),
    ...selfReferences.flatMap(({ parts }) => parts.flatMap(({ column, parentColumn }) => [column, parentColumn])),
  ]);
  const byPiece = new Map<StagedPiece, number[]>();
  for (const n of rows) {
    const { piece, index } = stage.row(n);
    if (!byPiece.get(piece)?.push(index)) byPiece.set(piece, [index]);
  }
  const pieces = [...byPiece].map(([piece, some]) => someOf(piece, some, quoted));
  if (pieces.reduce((sum, piece) => sum + weightOf(piece), 0) <= MAX_HELD_BYTES) return pieces;
  throw new CopyError('more than 256 MiB of the source waits for rows further down', {
    code: '54000',
    constraint: table.selfReferences?.[0],
    hint: table.selfReferences
      ? 'Put the rows that are referred to first.'
      : 'Delete the stored rows whose unique values it takes.',
  });
}
