// The import that may have to write rows again: it gathers a few megabytes, settles them while it
// gathers the next, and forgets them. Rejects, upserts and row-level security go this way.
import type { CopyError } from '../../../base/error.js';
import type { BadRow } from '../../../formats/table.js';
import type { LoadContext } from '../context.js';
import {
  type Counts,
  type Loader,
  type Piece,
  type PieceRow,
  serverProblem,
  shareStatement,
  weightOf,
} from '../piece.js';
import type { Rejects } from '../rejects.js';
import { Attempts, mayBlameRow } from './attempts.js';
import { HeldRows } from './held-rows.js';
import { Search } from './search.js';
import type { RowWriter } from './writes.js';

const SEGMENT_BYTES = 4 * 1024 * 1024;
// Rows that refer to each other are far cheaper to load in one statement.
const SELF_REFERRING_SEGMENT_BYTES = 32 * 1024 * 1024;
// What each costs in memory, beyond its bytes.
const [ROW_OVERHEAD, PIECE_OVERHEAD] = [32, 512];
const CHECKPOINT = 'pg_copy_wasm_checkpoint';

export class SegmentLoader implements Loader {
  readonly splitsPieces = true;
  readonly #context: LoadContext;
  readonly #writer: RowWriter;
  readonly #rejects: Rejects;
  readonly #attempts: Attempts;
  readonly #held: HeldRows;
  readonly #search: Search;
  #rows: PieceRow[] = [];
  /** Those that the core refused. They wait, so that all are reported in the source's order. */
  #bad: BadRow[] = [];
  /** Those of the segment that is being settled, the last first. */
  #unreported: BadRow[] = [];
  #settling: Promise<void> | undefined;
  #weight = 0;
  /** How many columns the table had at the checkpoint. One that is being created may gain more. */
  #checkpointWidth: number | undefined;

  constructor(context: LoadContext, writer: RowWriter, rejects: Rejects) {
    this.#context = context;
    this.#writer = writer;
    this.#rejects = rejects;
    this.#attempts = new Attempts(context, writer);
    this.#held = new HeldRows(context.table, this.#attempts, writer, (row, error) => this.#report(row, error));
    this.#search = this.#held.newSearch();
  }

  get counts(): Counts {
    return this.#attempts.counts;
  }

  get statements(): number {
    return this.#attempts.statements;
  }

  get #stops(): boolean {
    return this.#context.options.onError !== 'reject';
  }

  async send(piece: Piece): Promise<void> {
    const [first] = this.#rows;
    if (first && !shareStatement(first.piece, piece)) await this.pause();
    for (let index = 0; index < piece.rows; index++) this.#rows.push({ piece, index });
    await this.#grow(weightOf(piece) + ROW_OVERHEAD * piece.rows + PIECE_OVERHEAD);
  }

  async refuse(row: BadRow): Promise<void> {
    this.#bad.push(row);
    const { maxRejects = Infinity } = this.#context.options;
    const last = this.#stops || row.fatal || this.#rejects.count + this.#bad.length > maxRejects;
    await (last ? this.pause() : this.#grow(row.text.length + PIECE_OVERHEAD));
  }

  async #grow(weight: number): Promise<void> {
    this.#weight += weight;
    if (this.#weight >= (this.#context.table.selfReferences ? SELF_REFERRING_SEGMENT_BYTES : SEGMENT_BYTES))
      await this.#startSettling();
  }

  async pause(): Promise<void> {
    await this.#startSettling();
    await this.#settling;
  }

  /** Waits only for the segment before. */
  async #startSettling(): Promise<void> {
    await this.#settling;
    const { lease, background } = this.#context;
    const rows = this.#rows;
    [this.#unreported, this.#bad, this.#rows, this.#weight] = [this.#bad.reverse(), [], [], 0];
    this.#settling = this.#settle(rows);
    // The import may be waiting on its source, and must hear of a failure all the same.
    background.work = this.#settling.catch((error) => lease.abort(error));
  }

  async #settle(rows: readonly PieceRow[]): Promise<void> {
    const failureIsFinal = this.#stops && !this.#context.table.selfReferences && !this.#writer.mayClash?.(rows);
    if (failureIsFinal && !this.#attempts.isCheap) await this.#loadOrExplain(rows);
    else await this.#search.settle(rows);
    await this.#reportBefore(Infinity);
  }

  /** Where any bad row is the end, rows need no trial. After a failure, the search only finds its line. */
  async #loadOrExplain(rows: readonly PieceRow[]): Promise<void> {
    if (rows.length === 0) return;
    const width = this.#context.table.columns.length;
    if (this.#checkpointWidth !== width) await this.#attempts.run(`SAVEPOINT ${CHECKPOINT}`);
    this.#checkpointWidth = width;
    try {
      await this.#attempts.load(rows);
    } catch (error) {
      if (mayBlameRow(error)) {
        await this.#attempts.undo(CHECKPOINT);
        // With earlier rows undone too, others may fail that had not. Two rows of one key that differ
        // in `match` fail together with 21000, and the second fails alone in other words.
        const same = (row: PieceRow, found: CopyError) =>
          found.message === error.message || error.code === '21000' ? this.#report(row, found) : Promise.resolve();
        await new Search(this.#attempts, this.#context.table, same).settle(rows);
      }
      throw this.#attempts.locate(error, rows);
    }
  }

  async #reportBefore(line: number): Promise<void> {
    for (let bad = this.#unreported.at(-1); bad && (bad.problem.line ?? 0) < line; bad = this.#unreported.at(-1)) {
      this.#unreported.pop();
      await this.#rejects.add(bad);
    }
  }

  async #report(row: PieceRow, found: CopyError): Promise<void> {
    const { piece, index } = row;
    await this.#reportBefore(piece.origins.line(index));
    const error = this.#writer.explain?.(found) ?? found;
    const column = error.column ?? (await this.#writer.findColumn?.([row], error));
    await this.#rejects.add({
      problem: serverProblem(error, piece.layout, row, column),
      text: piece.origins.text(index),
    });
  }

  async finish<T>(next: () => Promise<T>): Promise<T> {
    await this.pause();
    await this.#held.settle();
    return this.#context.lease.wait(next());
  }
}
