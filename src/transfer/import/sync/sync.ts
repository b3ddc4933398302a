// `deleteMissing`: deletes the stored rows in its scope that no source of the table has, and that the import did not write.
import { CopyError, invalidOption, quoted } from '../../../base/error.js';
import { textOfValue } from '../../../drivers/parameters.js';
import { restrictionsOf } from '../../restrictions.js';
import { identifier } from '../../sql.js';
import { inOrder } from '../../transaction.js';
import { conditionsSql, type Where } from '../../where.js';
import { reportDeleted } from '../changes.js';
import { query } from '../context.js';
import type { DeleteMissing, ImportOptions } from '../options.js';
import type { Key } from '../stage/constraints.js';
import type { LookupJoin } from '../stage/lookup.js';
import {
  all,
  isIndexedSql,
  joinStoredSql,
  keyedSql,
  keySql,
  partsOf,
  probingSql,
  Query,
  sameKeySql,
} from '../stage/query.js';
import type { Rows } from '../stage/rows.js';
import { SavedKeys } from '../stage/saved-keys.js';
import { tryQuery } from '../stage/savepoints.js';
import type { Stage } from '../stage/stage.js';
import type { StagedPiece } from '../stage/staged-piece.js';
import type { Target } from '../stage/target.js';
import type { Writer } from '../stage/writer.js';
import type { TableRun, TableSync } from '../table-run.js';
import { guardCascades } from './cascades.js';
import { type Fixed, lockScope } from './lock.js';
import { type SourceKeys, unreadableKey } from './source-keys.js';

const DEFAULT_MAX_ROWS = 100;

interface SyncSource {
  /** The conditions of its scope that the options fix. */
  conditions: string[];
  /** The columns of `match` whose values come from its rows. */
  matched: string[];
  max: DeleteMissing['max'];
  writer: Writer;
  keys?: SourceKeys;
}

const limitsOf = ({ deleteMissing }: ImportOptions): DeleteMissing =>
  typeof deleteMissing === 'object' ? deleteMissing : {};

/** Equal by their types' own equality, or both NULL, in a form that any join can use. */
const identicalSql = (left: readonly string[], right: readonly string[]) =>
  all(
    left.map(
      (one, at) =>
        `ARRAY[${one}] = ARRAY[${right[at]}] AND pg_catalog.num_nulls(${one}) = pg_catalog.num_nulls(${right[at]})`,
    ),
  );

/** What decides how a row is written. */
const rulesOf = (options?: ImportOptions) => JSON.stringify([options?.onConflict, options?.lookup, options?.onError]);

export class Sync implements TableSync {
  /** The keys of the sources' rows, each tagged with its source's index. */
  readonly keys: SavedKeys;
  /** The rows that an earlier source has left for the next. */
  readonly held: StagedPiece[] = [];
  /** Every stored row of the scope is known to stay. */
  lacksNothing = false;
  #target: Target;
  readonly #key: Key;
  readonly #run: TableRun;
  readonly #sources: SyncSource[] = [];
  #deleted = 0;
  /** How many rows the scope had at first, where new rows may lie outside it. */
  #sizeBefore: number | undefined;

  constructor(target: Target, run: TableRun) {
    this.#target = target;
    this.#key = target.arbiter as Key;
    this.#run = run;
    this.keys = new SavedKeys(target, [...this.#key.reads, ...(target.conflict.match ?? [])]);
  }

  /** Locks the source's scope, and returns the source's index. */
  async addSource(target: Target, writer: Writer): Promise<number> {
    const { table, context, conflict } = target;
    const { options } = context;
    const { match = [] } = conflict;
    const { set = {} } = options;
    if (target.arbiter?.name !== this.#key.name || match.some((name) => !this.keys.names.includes(name)))
      throw invalidOption('the sources of one sync must have the same key and the same match');
    if (this.#key.reads.every((name) => Object.hasOwn(set, name)))
      throw invalidOption('deleteMissing needs a column of the key that is not in set');
    // With the tenant in `set`, and in the key or in `match`, the source says nothing of other tenants.
    let constants = Object.entries(set).filter(([name]) => target.identifying.includes(name) || match.includes(name));
    const restrictions = restrictionsOf(options);
    if (restrictions && constants.length === 0 && !restrictions.rows) constants = Object.entries(set);
    const { where, max } = limitsOf(options);
    const filters: Where[] = [Object.fromEntries(constants), restrictions?.rows ?? {}, where ?? {}];
    const conditions = filters.flatMap((filter) => conditionsSql(table, filter));
    const fixed = Object.entries(Object.assign({}, ...filters)).map(([name, value]): Fixed => {
      const column = target.column(name);
      return [column, textOfValue(value, column.type, `where, column ${quoted(name)}`, name)];
    });
    await lockScope(context, table.sql, fixed);
    this.#target = target;
    const matched = match.filter((name) => !Object.hasOwn(set, name));
    const place = this.#sources.push({ conditions, matched, max, writer }) - 1;
    const scopes = new Set(this.#sources.map((source) => all(source.conditions)));
    if (scopes.size > 1 || matched.length > 0) this.#sizeBefore = undefined;
    else if (place === 0 && where) {
      const { rows } = await query(
        context,
        `SELECT pg_catalog.count(*) FROM ${target.storedSql} WHERE ${this.fixedScopeSql}`,
      );
      this.#sizeBefore = Number(rows[0]?.[0]);
    }
    return place;
  }

  watch(keys: SourceKeys): void {
    (this.#sources.at(-1) as SyncSource).keys = keys;
  }

  /** Whether another source will take the rows that this one holds. */
  get goesOn(): boolean {
    const [present, next] = this.#run.left;
    return !!next && rulesOf(next) === rulesOf(present);
  }

  /**
   * Whether missing rows may be deleted early. Not if a key is known only once its row is written: it could belong to a
   * row that seems missing.
   */
  mayMakeRoom(lookups: readonly LookupJoin[]): boolean {
    return (
      !this.#target.mayChangeKey && !lookups.some(({ isTarget, name }) => isTarget && this.keys.names.includes(name))
    );
  }

  #scopeSql(narrows: boolean): string {
    const { keys } = this;
    const scopes = this.#sources.map(({ conditions, matched }, place) => {
      const names = matched.map(identifier);
      const isGiven = `(${names}) IN (SELECT DISTINCT ${names} FROM ${keys.sql} given WHERE ${keys.tag} = ${place})`;
      return all(narrows && names.length > 0 ? [...conditions, isGiven] : conditions);
    });
    return `(${[...new Set(scopes)].join(' OR ')}) AND ${isIndexedSql(this.#key)}`;
  }

  /** The scope, or more than that where the source's rows narrow it. */
  get fixedScopeSql(): string {
    return this.#scopeSql(false);
  }

  /** The key's parts, for each row that must stay. */
  get #keptSql(): string {
    const target = this.#target;
    const key = this.#key;
    const lists = [
      this.keys,
      ...this.#sources.flatMap(({ writer }) => [writer.keys ?? [], writer.passedKeys ?? []].flat()),
    ];
    const from = `(${lists.map(({ sql }) => `SELECT ${key.reads.map(identifier)} FROM ${sql} list`).join(' UNION ALL ')})`;
    // A row that was rejected for lying outside a partial index still names its stored row.
    const whole = { ...key, predicate: null };
    // A key WITHOUT OVERLAPS matches rows whose values are not equal.
    const [join, side] = key.exclusion ? [joinStoredSql(target, key, [], 'JOIN'), 'stored'] : ['', 'source'];
    const parts = partsOf(target, key).map((name) => `${side}.${name}`);
    return `(SELECT ${parts}, true AS kept FROM ${keyedSql(target, whole, from)} source ${join} WHERE ${target.own('indexed')})`;
  }

  /** The stored rows that pass a test, with the key's parts, `outputs` and `kept`. A row that stays may come several times. */
  storedSql(test: string, outputs: readonly string[] = []): string {
    const target = this.#target;
    const key = this.#key;
    const of = (table: string) => partsOf(target, key).map((name) => `${table}.${name}`);
    // A FULL JOIN takes linear time, whatever the planner expects of the keys.
    const isPlain = !key.nullsEqual && !key.exclusion && key.parts.every(({ joinable }) => joinable);
    const isSame = isPlain ? sameKeySql(key, of('stored'), of('source')) : identicalSql(of('stored'), of('source'));
    const stored = `SELECT ${[...keySql(target, key), ...outputs]}, true AS found FROM ${target.storedSql} WHERE ${test}`;
    return `(SELECT stored.*, source.kept IS NOT NULL AS kept FROM (${stored}) stored FULL JOIN ${this.#keptSql} source ON ${isSame}
      WHERE COALESCE(stored.found, false))`;
  }

  /** The condition for the stored rows that it deletes unless a source has them. */
  get candidatesSql(): string {
    const { showsWriter } = this.#target;
    // A trigger may store a row under a key that no statement returns.
    const ids = this.#sources.flatMap(({ writer }) => [...writer.ownIds]);
    return `${this.#scopeSql(true)}${showsWriter ? ` AND NOT xmin = ANY ('{${ids}}')` : ''}`;
  }

  #checkLimit(missing: number, scope: number): void {
    for (const { max } of this.#sources) {
      const limit =
        typeof max === 'string'
          ? (scope * Number.parseFloat(max)) / 100
          : (max ?? Math.max(DEFAULT_MAX_ROWS, scope / 2));
      if (missing <= limit) continue;
      const rule = max === undefined ? 'over half of them' : `more than the limit of ${max}`;
      throw new CopyError(`deleteMissing would delete ${missing} of ${scope} stored rows, which is ${rule}`, {
        code: 'TOO_MANY_DELETES',
        hint: 'Check that the source is whole. If it is, raise deleteMissing.max.',
      });
    }
  }

  /** Deletes the missing rows that pass a test. */
  async #delete(test: string, ignoresDefaultLimit: boolean): Promise<void> {
    const target = this.#target;
    const key = this.#key;
    const { context } = target;
    const missing = `(SELECT ${partsOf(target, key)} FROM ${this.storedSql(`${this.candidatesSql} AND ${test}`)} stored WHERE NOT kept)`;
    const count = (from: string) => `(SELECT pg_catalog.count(*) FROM ${from})`;
    const [, { rows }] = await inOrder([
      this.keys.analyze(),
      query(
        context,
        `SELECT ${count(`${missing} missing`)}, ${count(`${target.storedSql} WHERE ${this.#scopeSql(true)}`)}`,
      ),
    ]);
    const [found = 0, present = 0] = rows[0]?.map(Number) ?? [];
    if (found === 0) return;
    const unmatched = this.#sources.find(({ keys }) => keys?.unmatched)?.keys?.unmatched;
    if (unmatched) throw unreadableKey(unmatched, 'Correct that row. A trigger of the table may change its key.');
    // The limit is about the rows that were stored before.
    const added = this.#sources.reduce((sum, { writer: { counts } }) => sum + counts.loaded - counts.updated, 0);
    const total = this.#deleted + found;
    if (!ignoresDefaultLimit || this.#sources.some(({ max }) => max !== undefined))
      this.#checkLimit(total, Math.max(this.#sizeBefore ?? present + this.#deleted - added, total));

    const parts = key.parts.map(({ sql }) => sql);
    const names = partsOf(target, key);
    const isIt = key.exclusion ? identicalSql(parts, names) : sameKeySql(key, parts, names);
    // CASE keeps the planner from an index on the scope, which old statistics may make look as good as the key's.
    const isInScope = `(${key.predicate ?? 'true'}) AND CASE WHEN ${this.#scopeSql(true)} THEN true ELSE false END`;
    // Inside WITH, a DELETE would pass over the compressed rows of a hypertable.
    const sql = `DELETE FROM ${target.storedSql} stored USING (SELECT *, pg_catalog.row_number() OVER () AS ${target.own('n')} FROM ${missing} one) missing
      WHERE ${probingSql(target, key, target.own('n'))} AND ${isIt} AND ${isInScope}`;
    this.#deleted += await guardCascades(target, this.#run, async () =>
      context.options.onChange
        ? reportDeleted(context, target.keyNames, (output) => `${sql} RETURNING ${output}`)
        : (await query(context, sql)).rowCount,
    );
  }

  /** Call it once every source's keys are saved. Deletes missing rows early, so that these rows can have their unique values. */
  async makeRoom(stage: Stage, rows: Rows): Promise<void> {
    const target = this.#target;
    const arbiter = this.#key;
    if (this.lacksNothing) return;
    if (this.#run.all.every(({ left }) => left === this.#run.left || left.length === 0))
      return this.#delete('true', false);
    // A later table's rows may still refer to the other missing rows, so only the holders go.
    const holders = new SavedKeys(target, arbiter.reads);
    const names = arbiter.reads.map(identifier);
    for (const key of target.otherKeys) {
      const source = new Query(stage);
      if (!source.knows(key.reads)) continue;
      const from = `${keyedSql(target, key, source.resulting(rows, key.reads))} source ${joinStoredSql(target, key, names, 'JOIN')}`;
      await holders.addFrom(source, `(SELECT ${names.map((name) => `stored.${name}`)} FROM ${from})`, 0);
    }
    await this.#delete(`(${names}) IN (SELECT ${names} FROM ${holders.sql} holders)`, false);
    await holders.drop();
  }

  /** Returns how many rows it has deleted. `isMeantEmpty` says that the source has no rows, and that this was allowed. */
  async finish(isMeantEmpty: boolean): Promise<number> {
    const { context, constraints, storedSql } = this.#target;
    // A source's held rows may have been written after its end.
    await inOrder(this.#sources.map(({ writer }) => writer.countKeysOnce()));
    // Above READ COMMITTED, the snapshot predates our lock. This query fails if an earlier sync has deleted a row that
    // we still see.
    if (constraints.isolation !== 'read committed')
      await tryQuery(
        context,
        `SELECT pg_catalog.count(*) FROM (SELECT FROM ${storedSql} WHERE ${this.fixedScopeSql} FOR KEY SHARE) locked`,
      );
    if (!this.lacksNothing) await this.#delete('true', isMeantEmpty);
    return this.#deleted;
  }

  async close(): Promise<void> {
    await inOrder(
      [this.keys, ...this.#sources.flatMap(({ writer }) => [writer.keys, writer.passedKeys])].map((keys) =>
        keys?.drop(),
      ),
    );
  }
}
