// The loader for imports that a plain COPY cannot do, such as upserts and rejects. It gathers a segment of rows in a
// stage, has the server apply it while it gathers the next, and reports the bad rows in the source's order.
import { ignore } from '../../../base/async.js';

import type { Batch } from '../../../core/batch.js';
import type { Value } from '../../../formats/rows/rows.js';
import type { BadRow, Schema } from '../../../formats/table.js';
import { findColumn, type TargetColumn } from '../../catalog/table.js';
import { runCallback } from '../../options.js';
import { visibleColumns } from '../../restrictions.js';
import { inOrder } from '../../transaction.js';
import { valuesOf } from '../changes.js';
import { type LoadContext, query } from '../context.js';
import { ormOf } from '../orm.js';
import { type Counts, type Loader, type Piece, weightOf } from '../piece.js';
import { SourceKeys } from '../sync/source-keys.js';
import { Sync } from '../sync/sync.js';
import type { LoadSetup } from '../table-run.js';
import { readConstraints } from './constraints.js';
import { holdRows } from './held-rows.js';
import { chooseJoinMethod } from './join-method.js';
import { LookupJoin } from './lookup.js';
import { Savepoints } from './savepoints.js';
import { FailureSearch } from './search.js';
import { Segment, type Tools } from './segment.js';
import { settingsFor } from './settings.js';
import { Shortcut } from './shortcut.js';
import { Stage } from './stage.js';
import { StageTable } from './stage-table.js';
import { type Source, type StagedPiece, stagedPiece } from './staged-piece.js';
import { Target } from './target.js';
import { OPEN_TRANSACTIONS_SQL, Writer } from './writer.js';

const MIB = 1024 * 1024;
/** Up to this size, a table costs more than it saves. */
const SMALL_BYTES = MIB;
/** How much a segment may keep in memory: as arrays, which each query sends again, and with a table. */
const ARRAY_SEGMENT_BYTES = 4 * MIB;
const SEGMENT_BYTES = 16 * MIB;
/** Where rows are forgotten once they are in the table, only the server's memory for a join limits a segment. */
const MAX_SEGMENT_ROWS = 2 ** 20;
const MAX_SEGMENT_BYTES = 256 * MIB;

// Each column may need two slots, and a table has at most 1,600 columns.
const MAX_STAGED_COLUMNS = 798;
// The memory that a row and a piece take beyond their bytes.
const ROW_OVERHEAD = 8;
const PIECE_OVERHEAD = 512;

const costOf = (piece: Piece) => weightOf(piece) + ROW_OVERHEAD * piece.rows + PIECE_OVERHEAD;

export class StageLoader implements Loader {
  readonly #target: Target;
  readonly #setup: LoadSetup;
  readonly #tools: Tools;
  readonly #source: Source;
  readonly #table: StageTable;
  readonly #shortcut: Shortcut;
  #sync: Sync | undefined;
  #keys: SourceKeys | undefined;
  #stage: Stage | undefined;
  /** The rows that have come since the stage last took any. */
  #queue: StagedPiece[] = [];
  /** The rows that were refused before they came here. They wait, so that all are reported in the source's order. */
  #bad: BadRow[] = [];
  #weight = 0;
  #held: StagedPiece[] = [];
  #heldWeight = 0;
  #masks = false;
  #keepsRows = true;
  #mayHold = true;
  #sentBytes = 0;
  #mayUseTable = false;
  #segments = 0;
  #applying: Promise<void> | undefined;
  /** The columns that the segment's rows supply, among those for which `hidesDefault` is true. */
  #shape = '';

  private constructor(target: Target, setup: LoadSetup, tools: Tools) {
    this.#target = target;
    this.#setup = setup;
    this.#tools = tools;
    this.#source = tools.writer.source;
    this.#table = new StageTable(target);
    this.#shortcut = new Shortcut(target);
  }

  static async open(context: LoadContext, setup: LoadSetup): Promise<StageLoader> {
    const { table, options, nested } = context;
    const lookups = Object.entries(options.lookup ?? {});
    for (const [name] of lookups) findColumn(visibleColumns(table, options), name);
    const [constraints, open, ...joins] = await inOrder([
      readConstraints(context),
      query(context, OPEN_TRANSACTIONS_SQL),
      ...lookups.map(([name, lookup]) => LookupJoin.open(context, name, lookup)),
    ]);
    const target = new Target(context, constraints);
    context.identifying = target.identifying;
    for (const name of options.returning ?? []) target.column(name);
    const earlierIds = nested || setup.run.several ? open.rows.map(([id]) => id as string) : [];
    const writer = new Writer(
      target,
      { rejects: setup.rejects, place: -setup.run.left.length, ownIds: new Set() },
      earlierIds,
    );
    return new StageLoader(target, setup, {
      savepoints: new Savepoints(context),
      search: new FailureSearch(target),
      lookups: joins,
      writer,
    });
  }

  get lookups(): readonly LookupJoin[] {
    return this.#tools.lookups;
  }

  get counts(): Counts {
    return this.#tools.writer.counts;
  }

  /** The first rows always keep their text, so that the error of a small source can quote its value. */
  get needsText(): boolean {
    return this.#keepsRows || this.#sentBytes < 4 * SMALL_BYTES;
  }

  get statements(): number {
    return this.#tools.writer.statements;
  }

  readonly hidesDefault = (column: TargetColumn): boolean => this.#target.hidesDefault(column);

  returned(count: number): (Value[] | null)[] {
    const { context } = this.#target;
    const texts = this.#tools.writer.returned;
    texts.length = count;
    const columns = context.options.returning?.map((name) => this.#target.column(name)) ?? [];
    const orm = ormOf(context.options);
    orm?.onReturned(columns, texts);
    return orm ? [] : valuesOf(context, columns, texts);
  }

  /** Call it before the first row. It says how to encode the rows. */
  async begin(schema: Schema | undefined): Promise<{ masks: boolean; textOnly: boolean }> {
    const target = this.#target;
    const { run } = this.#setup;
    const { lookups, writer } = this.#tools;
    const { context, table, stops, isSync, constraints } = target;
    const { options, settings } = context;
    const isFixed = !!schema && !schema.keyed;
    if (isFixed) target.checkSupplied([...schema.fields.map(({ name }) => name), ...Object.keys(options.set ?? {})]);
    // A sync's held rows join those of its next source, which may have other columns.
    this.#masks = !isFixed || (isSync && run.several);
    this.#mayHold =
      !!table.selfReferences ||
      lookups.some(({ isTarget }) => isTarget) ||
      (isSync && (target.otherKeys.length > 0 || constraints.unlisted));
    this.#keepsRows =
      !stops ||
      this.#masks ||
      this.#mayHold ||
      lookups.length > 0 ||
      !!(options.onSkip || options.onChange || options.returning || writer.keys);
    // A damaged value of a binary file, or a letter that the database's encoding lacks, would fail the COPY.
    const mayFailCopy = !stops && (!!schema?.binary || settings.server_encoding !== 'UTF8');
    this.#mayUseTable = target.mayUseTemp && !mayFailCopy && table.columns.length <= MAX_STAGED_COLUMNS;

    // Waiting for this would cost a round trip. Should it fail, so does whatever follows it.
    run.transaction.set(settingsFor(target)).catch(ignore);
    if (isSync) {
      const sync = run.sync instanceof Sync ? run.sync : new Sync(target, run);
      run.sync = this.#sync = sync;
      this.#keys = new SourceKeys(target, sync.keys, await sync.addSource(target, writer), this.#tools);
      sync.watch(this.#keys);
      this.#held = sync.held.splice(0);
    }
    return { masks: this.#masks, textOnly: lookups.length > 0 && !!options.validate };
  }

  async send(given: Piece, batch: Batch): Promise<void> {
    const piece = stagedPiece(this.#target, this.#source, given, this.#masks ? batch : undefined);
    const shape = this.#masks
      ? JSON.stringify(given.layout.columns.flatMap(({ column }) => (this.hidesDefault(column) ? column.name : [])))
      : '';
    if (shape !== this.#shape && (this.#stage || this.#queue.length > 0)) await this.#endSegment(false);
    this.#shape = shape;
    this.#queue.push(piece);
    if (this.#applying) this.#shortcut.prepare(piece);
    this.#sentBytes += piece.bytes.length;
    await this.#grow(costOf(piece));
  }

  get #allowance(): number {
    const { stops, context } = this.#target;
    return stops ? 0 : (context.options.maxRejects ?? Infinity) - this.#setup.rejects.count;
  }

  async refuse(row: BadRow): Promise<void> {
    if (!this.#target.stops && !row.fatal) this.#keys?.addBad(row);
    this.#bad.push({ ...row, cells: undefined });
    if (!row.fatal && this.#bad.length <= this.#allowance) return this.#grow(row.text.length + PIECE_OVERHEAD);
    // An earlier row may be bad too, and is then the one to end the import.
    await this.#endSegment(false);
    await this.#applying;
  }

  async #grow(weight: number): Promise<void> {
    this.#weight += weight;
    // A segment is at least as large as what is held, so that checking those rows again stays linear.
    const inMemory = Math.max(this.#mayUseTable ? SEGMENT_BYTES : ARRAY_SEGMENT_BYTES, this.#heldWeight);
    // Rows that the segment before may yet hold would come first.
    if (!this.#mayHold) this.#takeQueue();
    if (this.#applying && this.#weight < inMemory) return;
    const stage = await this.#fillStage();
    const mayTry = this.#tools.savepoints.mayKeep && !stage.table && this.#shortcut.willCopy(stage);
    // Short segments come first, so that the server need not wait, and little is lost if the shortcut fails.
    const most = mayTry
      ? Math.min(2 * MIB * 3 ** this.#segments, inMemory)
      : this.#keepsRows || !stage.table
        ? inMemory
        : MAX_SEGMENT_BYTES;
    if (this.#weight >= most || (most === MAX_SEGMENT_BYTES && stage.count >= MAX_SEGMENT_ROWS))
      await this.#endSegment(false);
  }

  /** Where COPY will write the rows, the queries before it read few columns, and arrays of those cost less. */
  #needsTable(stage: Stage): boolean {
    const { takesCopy, updates, isSync, conflict } = this.#target;
    // Another transaction may take a key meanwhile, which COPY survives only in a savepoint.
    if (!takesCopy || !stage.fitsCopy || isSync || (conflict.action && !this.#tools.savepoints.mayKeep)) return true;
    return updates && !this.#shortcut.willCopy(stage);
  }

  #takeQueue(): Stage {
    this.#stage ??= new Stage(this.#target, this.#mayUseTable ? this.#table : undefined);
    for (const piece of [...this.#held.splice(0), ...this.#queue.splice(0)]) this.#stage.add(piece);
    this.#stage.isLarge = this.#weight + this.#heldWeight > SMALL_BYTES;
    return this.#stage;
  }

  /** Waits for the segment before, which has the table until then. */
  async #fillStage(): Promise<Stage> {
    await this.#applying;
    const stage = this.#takeQueue();
    if (stage.table || this.#needsTable(stage)) await stage.fillTable(!this.#keepsRows);
    return stage;
  }

  /** Starts applying the segment in the background. It waits only for the segment before. */
  async #endSegment(endsSource: boolean): Promise<void> {
    const stage = await this.#fillStage();
    const { lease, background } = this.#target.context;
    const bad = this.#bad;
    this.#stage = undefined;
    this.#bad = [];
    this.#weight = 0;
    const applying = this.#apply(stage, bad, endsSource).then(() => {
      this.#applying = undefined;
    });
    this.#applying = applying;
    // The import may be waiting for its source, so a failure must abort that wait.
    background.set(this, applying.catch(lease.abort));
  }

  async #apply(stage: Stage, bad: readonly BadRow[], endsSource: boolean): Promise<void> {
    const sync = this.#sync;
    const keys = this.#keys;
    const { run } = this.#setup;
    const isWhole = this.#segments++ === 0 && endsSource && !run.several;
    const badKeys = keys?.takeBad() ?? [];
    await stage.finishTable();
    await chooseJoinMethod(this.#target, run.transaction, stage.count);
    const scopeSql = isWhole ? sync?.fixedScopeSql : undefined;
    const segment = new Segment(stage, this.#tools, { endsSource, allowance: this.#allowance, scopeSql });
    segment.holdsDuplicates = !!sync?.mayMakeRoom(this.lookups);
    let held = await segment.apply(await this.#shortcut.tryOn(segment, await segment.read()));
    if (!endsSource) this.#shortcut.learn(segment);
    const goesOn = () =>
      segment.limit === Infinity && !bad.some(({ fatal }) => fatal) && bad.length + segment.bad.size <= this.#allowance;
    if (keys && sync && goesOn()) {
      if (segment.matchesAll) sync.lacksNothing = true;
      await keys.save(segment, badKeys, this.#source, !sync.lacksNothing);
      if (endsSource && held.length > 0 && !sync.goesOn) {
        if (run.left.length === 1) await sync.makeRoom(stage, held);
        segment.holdsDuplicates = false;
        held = await segment.apply(held);
      }
      if (goesOn()) await keys.checkRejected(segment);
    }
    await this.#report(segment, bad);
    this.#held = holdRows(stage, held);
    for (const piece of stage.pieces) piece.recycle?.();
    this.#heldWeight = this.#held.reduce((sum, piece) => sum + costOf(piece), 0);
  }

  async #report(segment: Segment, early: readonly BadRow[]): Promise<void> {
    const { stage, bad, skips } = segment;
    const { lease, options } = this.#target.context;
    const textOf = (n: number) => {
      const { piece, index } = stage.row(n);
      return piece.origins.text(index);
    };
    const rows = [
      ...early.map((row) => ({ source: this.#source, row })),
      ...Array.from(bad, ([n, problem]) => ({ source: stage.sourceOf(n), row: { problem, text: textOf(n) } })),
    ];
    rows.sort(
      (a, b) => a.source.place - b.source.place || (a.row.problem.line ?? Infinity) - (b.row.problem.line ?? Infinity),
    );
    for (const { source, row } of rows) await source.rejects.add(row);
    const placed = (n: number) => ({ line: stage.line(n), text: textOf(n) });
    for (const [n, kept] of skips.sort(([a], [b]) => a - b)) {
      const lost = kept ? segment.replacedBy(n) : undefined;
      const skip = { ...placed(n), kept, ...(lost !== undefined && { replaced: placed(lost) }) };
      await runCallback('onSkip', lease, () => options.onSkip?.(skip));
    }
  }

  async endCopy(): Promise<void> {
    await this.#applying;
    await this.#table.endCopy();
  }

  async finish<T>(next: () => Promise<T>): Promise<T> {
    const { context } = this.#target;
    const { run } = this.#setup;
    const { writer } = this.#tools;
    await this.#endSegment(true);
    await this.#applying;
    if (!run.sync) await writer.countKeysOnce();
    this.#sync?.held.push(...this.#held);
    run.writtenBy.push(...writer.ownIds);
    const [, , result] = await context.lease.wait(
      inOrder([this.#table.drop(), !run.sync && writer.keys?.drop(), next()]),
    );
    return result;
  }
}
