// Writes new rows of a stage that has no table by COPY, which costs the server half of what an INSERT does.
import { BufferPool } from '../../../base/buffer-pool.js';

import { identifiers } from '../../sql.js';
import { CopyStatement } from '../copy-statement.js';
import type { Rows } from './rows.js';
import type { Stage } from './stage.js';
import { type Run, rowStart, type StagedPiece } from './staged-piece.js';

/** Leaves out the fields that only the stage has. `bytes` is a copy of the runs' piece from their first row on. */
function compact(bytes: Uint8Array, runs: readonly Run[], ownBytes: number): Uint8Array {
  const { piece, from: first } = runs[0] as Run;
  const offset = rowStart(piece, first);
  const fields = piece.layout.columns.length;
  let end = 0;
  for (const { from, to } of runs) {
    for (let row = from; row < to; row++) {
      const start = rowStart(piece, row) + 2 + ownBytes - offset;
      const stop = rowStart(piece, row + 1) - offset;
      bytes[end] = fields >> 8;
      bytes[end + 1] = fields;
      bytes.copyWithin(end + 2, start, stop);
      end += 2 + stop - start;
    }
  }
  return bytes.subarray(0, end);
}

/** Returns the server's count of rows. `next` sends its requests straight after the data. */
export async function copyRows(stage: Stage, rows: Rows, next: () => Promise<unknown>): Promise<number> {
  const { context, table } = stage.target;
  const byPiece = new Map<StagedPiece, Run[]>();
  for (const run of stage.runs(rows)) if (!byPiece.get(run.piece)?.push(run)) byPiece.set(run.piece, [run]);
  const names = (stage.pieces[0] as StagedPiece).layout.columns.map(({ column }) => column.name);
  const copy = new CopyStatement(context, `${table.sql} (${identifiers(names)})`, 'binary', table.name);
  const buffers = new BufferPool();
  for (const [piece, runs] of byPiece) {
    // The row's number, and its mask if it has one.
    const ownBytes = 8 + (piece.slots.length > names.length + 1 ? 4 + table.columns.length : 0);
    const { bytes, recycle } = buffers.copyOf(
      piece.bytes.subarray(rowStart(piece, (runs[0] as Run).from), rowStart(piece, (runs.at(-1) as Run).to)),
    );
    await copy.write(compact(bytes, runs, ownBytes), recycle);
  }
  return (await copy.end(next))[0];
}
