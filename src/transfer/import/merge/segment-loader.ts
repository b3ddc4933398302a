// The import that judges its rows: it gathers a few megabytes, settles them while it gathers the
// next, and forgets them. Rejects, upserts and row-level security go this way.
import { CopyError } from '../../../base/error.js';
import type { Problem } from '../../../base/problem.js';
import type { BadRow } from '../../../formats/table.js';
import type { Table } from '../../catalog/table.js';
import type { LoadContext } from '../context.js';
import { type Counts, type Loader, type Piece, shareStatement, weightOf } from '../piece.js';
import type { Rejects } from '../rejects.js';
import { Attempts } from './attempts.js';
import { Causes } from './causes.js';
import { readRules } from './rules.js';
import { Search } from './search.js';
import { type Row, Segment, sizeOf } from './segment.js';
import { type Merge, Settlement } from './settlement.js';
import { Target } from './target.js';
import { Writer } from './writer.js';

const SEGMENT_BYTES = 4 * 1024 * 1024;
const MAX_WAITING_BYTES = 256 * 1024 * 1024;
// What each costs in memory, beyond its bytes.
const [ROW_OVERHEAD, PIECE_OVERHEAD] = [32, 512];

const lineOf = ({ problem }: BadRow) => problem.line ?? 0;

/** A row that waits keeps its whole piece in memory. */
export function checkWaiting(rows: readonly Row[], { selfReferences }: Table): void {
  const kept = [...new Set(rows.map(({ piece }) => piece))].reduce((sum, piece) => sum + weightOf(piece), 0);
  if (kept <= MAX_WAITING_BYTES) return;
  throw new CopyError('more than 256 MiB of the source waits for rows further down that it refers to', {
    code: '54000',
    constraint: selfReferences?.[0],
    hint: 'Put the rows that are referred to first.',
  });
}

export class SegmentLoader implements Loader {
  readonly splitsPieces = true;
  readonly #merge: Merge;
  readonly #rejects: Rejects;
  readonly #inserts: boolean;
  #rows: Row[] = [];
  #weight = 0;
  /** Those that were refused before they came here. They wait, so that all are reported in the source's order. */
  #bad: BadRow[] = [];
  /** Those of the segment that is being settled, the last first. */
  #unreported: BadRow[] = [];
  /** Rows whose parents may be further down the source. They are judged again with a later segment. */
  #waiting: Row[] = [];
  #waitingWeight = 0;
  #settling: Promise<void> | undefined;

  private constructor(target: Target, rejects: Rejects, inserts: boolean) {
    const attempts = new Attempts(target.context);
    this.#rejects = rejects;
    this.#inserts = inserts;
    this.#merge = {
      target,
      attempts,
      writer: new Writer(target, attempts),
      search: new Search(),
      causes: new Causes(target, attempts),
      expects: target.updates ? undefined : 'new',
      report: (bad) => this.#report(bad),
    };
  }

  /** `inserts` says that the pieces are encoded for INSERT, and not for COPY. */
  static async open(context: LoadContext, rejects: Rejects, inserts: boolean): Promise<SegmentLoader> {
    const loader = new SegmentLoader(new Target(context, await readRules(context)), rejects, inserts);
    await loader.#merge.writer.start();
    return loader;
  }

  get expectsToCopy(): boolean {
    return this.#merge.expects === 'new' && this.#merge.writer.mayCopy;
  }

  get counts(): Counts {
    return this.#merge.writer.counts;
  }

  get returned(): Writer['returned'] {
    return this.#merge.writer.returned;
  }

  get statements(): number {
    return this.#merge.writer.statements;
  }

  async send(piece: Piece, rows?: readonly number[]): Promise<void> {
    const [first] = this.#rows;
    const mayMix = this.#merge.target.table.selfReferences;
    if (first && !mayMix && !shareStatement(first.piece, piece)) await this.#startSettling();
    const count = rows?.length ?? piece.rows;
    for (let at = 0; at < count; at++) this.#rows.push({ piece, index: rows?.[at] ?? at, n: this.#rows.length });
    // The connections of a parallel import share the piece.
    await this.#grow((weightOf(piece) * count) / piece.rows + ROW_OVERHEAD * count + PIECE_OVERHEAD);
  }

  /** Whether so many more bad rows would end the import. */
  #isEndedBy(count: number): boolean {
    const { stops, context } = this.#merge.target;
    return stops || this.#rejects.count + count > (context.options.maxRejects ?? Infinity);
  }

  async refuse(row: BadRow): Promise<void> {
    this.#bad.push(row);
    const isLast = row.fatal || this.#isEndedBy(this.#bad.length);
    await (isLast ? this.pause() : this.#grow(row.text.length + PIECE_OVERHEAD));
  }

  // A segment is at least as large as what waits, so that judging those rows again stays linear.
  async #grow(weight: number): Promise<void> {
    this.#weight += weight;
    if (this.#weight >= Math.max(SEGMENT_BYTES, this.#waitingWeight)) await this.#startSettling();
  }

  async pause(): Promise<void> {
    await this.#startSettling();
    await this.#settling;
  }

  /** Waits only for the segment before. */
  async #startSettling(isLast = false): Promise<void> {
    const { context } = this.#merge.target;
    let segment = new Segment(context, this.#rows, this.#inserts);
    if (!this.expectsToCopy || !segment.canCopy) segment.prepare();
    await this.#settling;
    if (this.#waiting.length > 0 && (isLast || this.#rows.length > 0)) {
      const rows = [...this.#waiting.splice(0), ...this.#rows].map(({ piece, index }, n) => ({ piece, index, n }));
      segment = new Segment(context, rows, this.#inserts);
    }
    const { lease, background } = context;
    [this.#unreported, this.#bad, this.#rows, this.#weight] = [this.#bad.reverse(), [], [], 0];
    this.#settling = this.#settle(segment, isLast);
    // The import may be waiting on its source, and must hear of a failure all the same.
    background.set(
      this,
      this.#settling.catch((error) => lease.abort(error)),
    );
  }

  async #settle(segment: Segment, isLast: boolean): Promise<void> {
    if (segment.rows.length > 0) this.#hold(await new Settlement(this.#merge, segment, isLast).run());
    await this.#reportBefore(Infinity);
  }

  #hold(rows: Row[]): void {
    this.#waiting = rows;
    this.#waitingWeight = rows.reduce((sum, row) => sum + sizeOf(row) + ROW_OVERHEAD, 0);
    checkWaiting(rows, this.#merge.target.table);
  }

  async #reportBefore(line: number): Promise<void> {
    this.#unreported.sort((a, b) => lineOf(b) - lineOf(a));
    while (this.#unreported.length > 0 && lineOf(this.#unreported.at(-1) as BadRow) < line)
      await this.#rejects.add(this.#unreported.pop() as BadRow);
  }

  async #report(bad: readonly [Row, Problem][]): Promise<void> {
    for (const [{ piece, index }, problem] of bad) this.#unreported.push({ problem, text: piece.origins.text(index) });
    // Else they wait for the end of the segment, by when all of its bad rows are known and can be put in order.
    if (bad.length > 0 && this.#isEndedBy(this.#unreported.length))
      await this.#reportBefore((bad.at(-1)?.[1].line ?? 0) + 1);
  }

  async finish<T>(next: () => Promise<T>): Promise<T> {
    await this.pause();
    await this.#startSettling(true);
    await this.#settling;
    return this.#merge.target.context.lease.wait(next());
  }
}
