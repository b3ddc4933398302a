// The two statements by which a list of rows can reach the table.
import type { CopyError } from '../../../base/error.js';
import type { LoadContext } from '../context.js';
import { CopyStatement } from '../copy-statement.js';
import { type Counts, type Piece, type PieceRow, shareStatement } from '../piece.js';

export interface RowWriter {
  /** In one statement. Rows that differ in columns or wire need `canJoin`, and may go in another order. */
  write(rows: readonly PieceRow[]): Promise<Counts>;
  canJoin(rows: readonly PieceRow[]): boolean;
  /** Whether rows that are good one after another could fail in one statement. */
  mayClash?(rows: readonly PieceRow[]): boolean;
  /** For rows of one piece, their `onConflict` keys, in a form to compare. Empty if they have none. */
  keysOf?(rows: readonly PieceRow[]): Promise<(string | null)[]>;
  /** Called, inside the same savepoint, after a write that will be kept. */
  kept?(): Promise<void>;
  /** For an error that names no column: the one, if any, whose type refuses a value of these rows. */
  findColumn?(rows: readonly PieceRow[], error: CopyError): Promise<string | undefined>;
  /** The error as the user should see it. */
  explain?(error: CopyError): CopyError;
}

const rowStart = ({ rowEnds }: Piece, index: number) => rowEnds?.[index - 1] ?? 0;

/** The bytes of the rows, in as few parts as their places allow. */
export function* bytesOf(rows: readonly PieceRow[]): Generator<Uint8Array> {
  for (let at = 0; at < rows.length; ) {
    const { piece, index: first } = rows[at] as PieceRow;
    let count = 1;
    while (rows[at + count]?.piece === piece && rows[at + count]?.index === first + count) count++;
    yield piece.bytes.subarray(rowStart(piece, first), rowStart(piece, first + count));
    at += count;
  }
}

const fitOneCopy = (rows: readonly PieceRow[]) =>
  rows.every(({ piece }) => shareStatement(piece, (rows[0] as PieceRow).piece));

/** `joiner` takes rows that one COPY cannot. */
export function copyWriter(context: LoadContext, joiner: RowWriter): RowWriter {
  return {
    canJoin: (rows) => fitOneCopy(rows) || joiner.canJoin(rows),
    async write(rows) {
      if (!fitOneCopy(rows)) return joiner.write(rows);
      const { layout, wire } = (rows[0] as PieceRow).piece;
      const copy = new CopyStatement(context, layout, wire);
      for (const bytes of bytesOf(rows)) await copy.write(bytes);
      const [loaded] = await copy.end();
      return { loaded, updated: 0 };
    },
  };
}
