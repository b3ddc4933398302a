// Writes one source's staged rows by the cheapest statement that gives the same table, and counts what became of them.
//
// A key counts once, however often the source has it. So an update must know whether the row that it replaces is one of
// this import's. The row's xmin tells. Where we cannot read that, or a trigger may write other rows too, the written keys
// are saved, and the server counts the distinct ones at the end.
import { checkSameTable } from '../../catalog/table.js';
import { inOrder } from '../../transaction.js';
import { type ChangeText, reportChanges } from '../changes.js';
import { query as run } from '../context.js';
import type { Counts } from '../piece.js';
import type { Key } from './constraints.js';
import { copyRows } from './copy-rows.js';
import { keyedSql, partsOf, Query, readList } from './query.js';
import { Action, type RowActions } from './row-actions.js';
import { type Rows, select } from './rows.js';
import { SavedKeys } from './saved-keys.js';
import type { Stage } from './stage.js';
import type { Source } from './staged-piece.js';
import type { Target } from './target.js';
import { countedSql, type Details, detailedSql, insertSql, lockSql, type Parts, passedSql } from './write-sql.js';

export const OPEN_TRANSACTIONS_SQL = `SELECT transactionid FROM pg_catalog.pg_locks
  WHERE locktype = 'transactionid' AND pid = pg_catalog.pg_backend_pid() AND granted`;

export interface WriteOptions {
  /** Rows may depend on each other in ways that we do not know, so one INSERT takes as many as it can, in their order. */
  keepsOrder: boolean;
  /** Another session may have stored a key since the check, and the write could not recover from that failure. */
  expectsConflicts: boolean;
}

/** What a write did. It counts only once it is kept. */
export class Outcome {
  inserted = 0;
  /** Lists of the rows that replaced a stored one. A row whose number is not known is -1. */
  readonly replacing: (Rows | number[])[] = [];
  /** Rows that changed nothing, where the statement can name them. */
  readonly passed: [n: number, action: Action][] = [];
  readonly writtenKeys: string[] = [];
  readonly passedKeys: string[] = [];
  readonly returned: [n: number, texts: string][] = [];
  readonly changes: ChangeText[] = [];
  ownIds: string[] = [];
  /** The rows that `updateStored` did not write. */
  missed?: Rows;
}

const writers = new WeakMap<Source, Writer>();

/** A row is written and counted by its own source, even if it was held until a later one. */
export const writerOf = (stage: Stage, n: number): Writer => writers.get(stage.sourceOf(n)) as Writer;

export class Writer {
  readonly counts: Counts = { loaded: 0, updated: 0, unchanged: 0 };
  /** By a row's line, less one. */
  readonly returned: string[] = [];
  readonly ownIds: Set<string>;
  statements = 0;
  /** The keys of the rows that it wrote, each with 1 if the row was new. */
  readonly keys: SavedKeys | undefined;
  /** The keys of the stored rows that a source row matched but left unchanged. */
  readonly passedKeys: SavedKeys | undefined;
  readonly #target: Target;
  readonly #earlierIds: readonly string[];
  #kept = 0;

  /** `earlierIds` are those that were open before the import's first write. */
  constructor(
    target: Target,
    readonly source: Source,
    earlierIds: readonly string[],
  ) {
    const { arbiter, updates, showsWriter, hasTriggers, isSync } = target;
    this.#target = target;
    this.ownIds = source.ownIds;
    writers.set(source, this);
    this.#earlierIds = earlierIds;
    const savesKeys = arbiter && ((updates && !showsWriter) || ((updates || isSync) && hasTriggers));
    if (savesKeys) this.keys = new SavedKeys(target, arbiter.reads);
    if (arbiter && target.tracksConflicts) this.passedKeys = new SavedKeys(target, arbiter.reads);
  }

  #partsOf(stage: Stage, rows: Rows, actions: RowActions, { keepsOrder, expectsConflicts }: WriteOptions): Parts {
    const { table, conflict, updates, arbiter, changesNewRows } = stage.target;
    if (!updates) return { updated: rows.subarray(0, 0), inserted: rows, upserts: !!conflict.action };
    // Citus's workers cannot read which keys a row has, and on a compressed chunk TimescaleDB refuses the CASE that would.
    const mayUpsert = !table.extension || stage.assigned.every(stage.alwaysReplaces);
    // UPDATE is faster than an upsert, but passes over a policy for INSERT, and must plan for every chunk of a hypertable.
    // An upsert also tests the values that an update does not set. A row that fails by itself must not fail for those.
    const { assigned } = stage;
    const setsAll = table.columns.every(
      (column) => column.generated || assigned.includes(column) || arbiter?.reads.includes(column.name),
    );
    const isExact = rows.length > 1 || setsAll || changesNewRows;
    const prefersUpsert = mayUpsert && isExact && (keepsOrder || table.rowSecurity || !!table.extension);
    const isUpdated = (n: number) => actions.action(n) !== Action.Insert && !(prefersUpsert && stage.mayPropose(n));
    const updated = stage.assigned.length > 0 ? select(rows, isUpdated) : rows.subarray(0, 0);
    const inserted = updated.length === 0 ? rows : select(rows, (n) => !isUpdated(n));
    return {
      updated,
      inserted,
      upserts: prefersUpsert || (mayUpsert && expectsConflicts) || stage.assigned.length === 0,
    };
  }

  #detailsOf({ target }: Stage, { upserts }: Parts): Details {
    const { returning = [], onChange, onSkip } = target.context.options;
    const needsNumbers = returning.length > 0 || (upserts && (target.updates || !!onSkip));
    return {
      numbers: needsNumbers && target.table.extension !== 'citus',
      passed: upserts && target.listsPassedRows,
      keys: this.keys,
      returning: returning.map((name) => target.column(name)),
      changes: !!onChange,
    };
  }

  /**
   * Runs after each write. Checks that the name still means the same table, and notes the ids of the transactions that
   * wrote.
   */
  async #checkSession(outcome: Outcome): Promise<void> {
    const { table, context, showsWriter } = this.#target;
    const [open] = await inOrder([
      showsWriter && run(context, OPEN_TRANSACTIONS_SQL),
      context.lease.wait(checkSameTable(context.lease.driver, table)),
    ]);
    if (open) outcome.ownIds = open.rows.map(([id]) => id as string).filter((id) => !this.#earlierIds.includes(id));
  }

  #lock(stage: Stage, rows: Rows): Promise<Set<number>> {
    const query = new Query(stage);
    return run(stage.target.context, lockSql(query, rows), query.parameters).then(
      (answer) => new Set(readList(answer.rows[0]?.[0])),
    );
  }

  /** Returns the rows that the UPDATE did not find. */
  async #run(stage: Stage, parts: Parts, outcome: Outcome): Promise<Rows> {
    const { context, table, updates } = stage.target;
    const query = new Query(stage);
    const details = this.#detailsOf(stage, parts);
    const { numbers, passed, keys, returning, changes } = details;
    const isDetailed =
      numbers || !!keys || returning.length > 0 || changes || (!!stage.target.arbiter && stage.target.mayChangeKey);
    // A table with a rule takes no INSERT inside WITH. Citus makes a COPY of a bare one, and its errors lose their codes.
    const isBare = !isDetailed && parts.updated.length === 0 && table.extension !== 'citus';
    const sql = (isDetailed ? detailedSql : isBare ? insertSql : countedSql)(query, parts, details);
    this.statements++;
    const [, { rows, rowCount }, lists] = await inOrder([
      // Else another transaction could change a row between the statement's view of it and its update.
      changes &&
        updates &&
        Promise.all([parts.updated, parts.inserted].map((some) => some.length > 0 && this.#lock(stage, some))),
      run(context, sql, query.parameters),
      passed && run(context, passedSql(parts.inserted)),
      this.#checkSession(outcome),
    ]);
    if (!isDetailed) {
      const [list = null, inserted] = isBare ? [null, rowCount] : (rows[0] ?? []);
      const done = list === null ? undefined : new Set(readList(list));
      outcome.inserted += Number(inserted);
      outcome.replacing.push(done ? [...done] : parts.updated);
      return done ? select(parts.updated, (n) => !done.has(n)) : parts.updated.subarray(0, 0);
    }

    const done = new Set<number>();
    const replacing: number[] = [];
    for (const [number, isNew, key, returned, before, after] of rows) {
      const n = Number(number);
      done.add(n);
      if (isNew === 't') outcome.inserted++;
      else replacing.push(n);
      if (key) outcome.writtenKeys.push(key);
      if (returned) outcome.returned.push([n, returned]);
      if (after) outcome.changes.push({ before, after });
    }
    outcome.replacing.push(replacing);
    for (const [list] of lists ? lists.rows : []) {
      for (const [n, action, key] of JSON.parse(`[${list?.slice(1) ?? ''}]`)) {
        outcome.passed.push([n, action]);
        if (this.passedKeys) outcome.passedKeys.push(JSON.stringify(key));
        done.add(n);
      }
    }
    // A trigger may drop a row too, but then its key was not taken.
    if (numbers && parts.upserts && !stage.target.changesNewRows)
      for (const n of parts.inserted) if (!done.has(n)) outcome.passed.push([n, Action.Ignore]);
    return parts.updated.filter((n) => !done.has(n));
  }

  /** `meanwhile` runs while the server stores the last of the rows. */
  async copy(stage: Stage, rows: Rows, meanwhile?: () => void): Promise<Outcome> {
    const outcome = new Outcome();
    this.statements++;
    outcome.inserted = await copyRows(stage, rows, () => inOrder([this.#checkSession(outcome), meanwhile?.()]));
    return outcome;
  }

  /** For rows with distinct keys. It leaves those whose key is not stored, or has been written by this import. */
  async updateStored(stage: Stage, rows: Rows): Promise<Outcome> {
    const outcome = new Outcome();
    outcome.missed = await this.#run(
      stage,
      { updated: rows, inserted: rows.subarray(0, 0), upserts: false, skippedXids: [...this.ownIds] },
      outcome,
    );
    return outcome;
  }

  async write(stage: Stage, rows: Rows, actions: RowActions, writeOptions: WriteOptions): Promise<Outcome> {
    const outcome = new Outcome();
    const missed = await this.#run(stage, this.#partsOf(stage, rows, actions, writeOptions), outcome);
    if (missed.length === 0) return outcome;
    // A trigger skipped those that are still there, or they are no longer the newer. Another transaction has deleted the
    // rest or changed their `match`, or a policy protects them. An upsert inserts such a row, or says why it may not.
    const present = await this.#lock(stage, missed);
    const inserted = missed.filter((n) => !present.has(n));
    if (inserted.length > 0)
      await this.#run(stage, { updated: inserted.subarray(0, 0), inserted, upserts: true }, outcome);
    return outcome;
  }

  async keep(stage: Stage, outcome: Outcome, actions: RowActions): Promise<void> {
    const { counts, keys } = this;
    const { context, keyNames } = stage.target;
    let updated = 0;
    for (const rows of outcome.replacing)
      for (let at = 0; at < rows.length; at++) if (keys || !actions.isOurs(rows[at] as number)) updated++;
    counts.loaded += outcome.inserted + updated;
    counts.updated += updated;
    this.#kept++;
    for (const id of outcome.ownIds) this.ownIds.add(id);
    for (const [n, texts] of outcome.returned) this.returned[stage.line(n) - 1] = texts;
    await keys?.add(outcome.writtenKeys);
    await this.passedKeys?.add(outcome.passedKeys);
    await reportChanges(context, keyNames, outcome.changes);
  }

  /**
   * Corrects the counts, so that a key that was written several times counts once. Call it after the source's last
   * write.
   */
  async countKeysOnce(): Promise<void> {
    const { counts, keys } = this;
    const target = this.#target;
    if (!keys || !target.updates || this.#kept < 2) return;
    const key = target.arbiter as Key;
    // Of a key's writes, all but the first are updates.
    const sql = `SELECT pg_catalog.sum(writes - 1), pg_catalog.sum(updates - (updates = writes)::pg_catalog.int4) FROM (
      SELECT pg_catalog.count(*) AS writes, pg_catalog.count(*) FILTER (WHERE ${keys.tag} = 0) AS updates
      FROM ${keyedSql(target, key, keys.sql)} written WHERE ${target.own('indexed')} GROUP BY ${partsOf(target, key)}) repeated`;
    const [writes, updates] = (await run(target.context, sql)).rows[0] ?? [];
    counts.loaded -= Number(writes);
    counts.updated -= Number(updates);
  }
}
