// The transaction of an import, or of several: from its first statement to its commit.
//
//   source ── reader ── steps/ ── load.ts: missing keys ── encoder ─┬─ copy-loader.ts ── table
//                          │                                        └─ stage/ ────────── table ── sync/
//                          └── create/, which finds the types of new columns, and then loads
import { ignore } from '../../base/async.js';
import { CopyError, invalidOption } from '../../base/error.js';
import { Warnings } from '../../base/warnings.js';
import { Owner } from '../../core/owner.js';
import { type Connection, leasesOf } from '../../drivers/connection.js';
import type { Lease } from '../../drivers/lease.js';
import { progressReporter } from '../options.js';
import type { Connections } from '../parallel/connections.js';
import { restrictionsOf } from '../restrictions.js';
import { type TableName, tableSql } from '../sql.js';
import { Transaction } from '../transaction.js';
import { asksForStage, type ImportContext, type LoadContext, query, readTarget } from './context.js';
import { Load, type Loaded } from './load.js';
import { checkImportOptions, type ImportOptions, type ImportResult, refuseLedger } from './options.js';
import { Rejects } from './rejects.js';
import { advanceSequencesOrWarn } from './sequences.js';
import type { Arranged } from './several-tables.js';
import type { ImportSource } from './source.js';
import { checkTransformed, withFirstSteps } from './steps/first-steps.js';
import type { LoadSetup, TableRun } from './table-run.js';

const OWNED_SQL = `SELECT relkind IN ('r', 'p') AND pg_catalog.pg_has_role(relowner, 'USAGE')
FROM pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass($1)`;

export interface ImportJob {
  table: TableName;
  options: ImportOptions;
  openSource(context: ImportContext): ImportSource | Promise<ImportSource>;
  /** Makes an error say which of several jobs it is of. */
  explain?(error: unknown): unknown;
  /** The rejects of the source's parts that have committed, which count towards `maxRejects`. */
  rejectedBefore?: number;
}

/** An import may fail before it has opened its source, and a file would then stay open. */
export interface CallersJob extends ImportJob {
  closeIfUnread(): void;
}

/** What a caller does in the transaction of some imports, before the first and after the last. */
export interface TransactionHooks {
  /** Orders the imports, in place of `arrange` in several-tables.ts. */
  arrange?(lease: Lease, imports: readonly TableImport[], transaction: Transaction): Promise<Arranged<TableImport>>;
  /** The imports are in the jobs' order. */
  finish(imports: readonly TableImport[]): Promise<void>;
}

const empties = ({ job: { options } }: TableImport) => options.truncate || options.replace;

/** The import of one source into one table. */
export class TableImport {
  readonly sql: string;
  context!: ImportContext;
  loaded!: Loaded;
  deleted = 0;
  connections: Connections | undefined;
  readonly #warnings = new Warnings();
  #isOpen = false;
  #source: ImportSource | undefined;
  #rejects: Rejects | undefined;

  /** Checks the job, before any connection is taken. */
  constructor(readonly job: ImportJob) {
    this.sql = tableSql(job.table);
    // A grant also has the gateway's own fields.
    checkImportOptions(job.options, restrictionsOf(job.options) ? undefined : this.#warnings);
    refuseLedger(job.options);
  }

  start(lease: Lease): void {
    const { options } = this.job;
    this.context = { lease, owner: new Owner(), options, warnings: this.#warnings, background: new Map() };
    this.#isOpen = true;
    // Starts loading the module while the table is being described. A failure shows where the module is awaited.
    if (asksForStage(options)) import('./on-demand.js').catch(ignore);
  }

  /** For a sole import, begins the transaction and empties the table. Gives nothing where the table is still to be made. */
  async #findTarget({ transaction, several }: TableRun, source: ImportSource): Promise<LoadContext | undefined> {
    const { context, sql } = this;
    const { lease, options } = context;
    // Not inside `find`, whose first statement must leave with BEGIN, or it could run after a rollback.
    const emptying = !several && empties(this) ? await import('./emptying.js') : undefined;
    const find = async () => {
      const afterBegin = restrictionsOf(options)?.afterBegin;
      if (afterBegin) await afterBegin(query.bind(undefined, context));
      let first: string | undefined;
      if (options.create || options.rebuildIndexes) {
        const [owned] = (await query(context, OWNED_SQL, [sql])).rows[0] ?? [];
        if (options.create && owned === undefined) return undefined;
        // This comes before any weaker lock, or two such imports would deadlock.
        if (options.rebuildIndexes && owned === 't') first = `LOCK TABLE ${sql} IN ACCESS EXCLUSIVE MODE`;
      }
      if (!emptying) return readTarget(context, sql, transaction.nested, first);
      if (first) await query(context, first);
      await emptying.emptyTables([this], transaction);
      return readTarget(context, sql, transaction.nested);
    };
    if (several) {
      await source.start?.(transaction);
      return find();
    }
    if (!source.start) return transaction.begin(options.settings, find);
    await transaction.begin(options.settings, async () => {});
    await source.start(transaction);
    return lease.wait(find());
  }

  async #loadTable(target: LoadContext, source: ImportSource, given: LoadSetup): Promise<Loaded> {
    const { options } = target;
    const mayShare = this.connections?.mayGrow(given.run.several ? 'several sources share one transaction' : undefined);
    const setup = {
      ...given,
      connections: mayShare ? this.connections : undefined,
      rebuildsIndexes: !!options.rebuildIndexes,
    };
    if (options.addColumns) return (await import('./create/index.js')).loadWithMoreColumns(target, source, setup);
    checkTransformed(target);
    const load = await Load.begin(target, setup);
    return load.run(withFirstSteps(await source.open(await load.matcher(), target), source, target));
  }

  async load(run: TableRun): Promise<void> {
    const { context } = this;
    const { transaction, several } = run;
    const { lease, options } = context;
    const source = await this.job.openSource(context);
    this.#source = source;
    if (options.returning && !source.numbersRows) throw invalidOption('returning goes with importRows');
    const rejects = new Rejects(context, () => source.header ?? '', this.job.rejectedBefore);
    this.#rejects = rejects;
    const report = progressReporter(options, lease, source.size);
    let furthest = 0;
    const onRead = (rows: number) => {
      // A new table's rows may be read again.
      furthest = Math.max(furthest, rows);
      report(source.meter.bytes, furthest, rejects.count);
    };

    const appliesTimeRules = () => !!source.appliesTimeRules;
    const setup = { run, rejects, onRead, appliesTimeRules, checksLater: several || !!options.deleteMissing };
    const target = await this.#findTarget(run, source);
    if (options.parallel) {
      const { Connections } = await import('../parallel/connections.js');
      this.connections = new Connections(lease, transaction, options, this.#warnings);
    }
    if (!target) this.connections?.mayGrow('other connections cannot see a table that is being made');
    const table = { sql: this.sql, nested: transaction.nested };
    this.loaded = target
      ? await this.#loadTable(target, source, setup)
      : await (await import('./create/index.js')).loadNewTable(context, table, source, setup);
    await source.finish?.();
    await rejects.giveHeader();
    if (several) this.close();
  }

  close(): void {
    this.#source?.close();
    if (this.#isOpen) this.context.owner.releaseAll();
    this.#isOpen = false;
  }

  get result(): ImportResult {
    const { counts, facts } = this.loaded;
    const rejected = this.#rejects?.count ?? 0;
    const { bytes, crc32c } = (this.#source as ImportSource).meter;
    const skipped = facts.read - counts.loaded - rejected;
    return {
      ...facts,
      ...counts,
      rejected,
      skipped,
      deleted: this.deleted,
      bytes,
      crc32c,
      warnings: this.#warnings.list(),
    };
  }
}

/**
 * Runs once all the imports into a table have loaded. Deletes a sync's missing rows, and fails if a source with no good
 * row would cost the table its rows.
 */
async function removeOldRows(imports: readonly TableImport[], { sync }: TableRun): Promise<void> {
  const last = imports.at(-1) as TableImport;
  const { target } = last.loaded;
  const sum = (name: 'read' | 'rejected' | 'loaded') => imports.reduce((total, one) => total + one.result[name], 0);
  // A trigger that skips a row may have stored it in a child table. A role that cannot look is told that none did.
  const isEmpty = async () =>
    !target.table.readable || (await query(target, `SELECT FROM ${target.table.sql} LIMIT 1`)).rowCount === 0;
  const isLeftEmpty = imports.some(empties) && sum('loaded') === 0;
  const wanted = imports.reduce((total, one) => total - one.loaded.filtered, sum('read'));
  const lacksRows = wanted === sum('rejected') ? sync || isLeftEmpty : isLeftEmpty && (await isEmpty());
  const isMeant = wanted === 0 && !!target.options.allowEmpty;
  if (lacksRows && !isMeant) {
    const message = `the source has no good row, so ${sync ? 'nothing was deleted' : 'the table was not emptied'}`;
    const hint = wanted === 0 ? 'If that is meant, set allowEmpty.' : undefined;
    throw new CopyError(message, { code: 'EMPTY_SOURCE', hint });
  }
  if (sync) last.deleted += await sync.finish(isMeant);
}

/**
 * Runs the imports and ends the transaction, which may already have begun. `hooks.finish` can write what must commit
 * with the rows.
 */
export async function loadAll(
  lease: Lease,
  imports: readonly TableImport[],
  shared: ImportOptions,
  transaction: Transaction,
  hooks?: TransactionHooks,
): Promise<ImportResult[]> {
  const several = imports.length !== 1 || !!hooks?.arrange;
  let current: TableImport | undefined;
  try {
    for (const one of imports) one.start(lease);
    const byDefault = several ? await import('./several-tables.js') : undefined;
    const ordered = byDefault
      ? await transaction.begin(
          shared.settings,
          () => hooks?.arrange?.(lease, imports, transaction) ?? byDefault.arrange(lease, imports),
        )
      : imports.map((one) => ({ one, table: one.sql }));
    const byTable = new Map<string, { imports: TableImport[]; run: TableRun }>();
    const all: TableRun[] = [];
    for (const { one, table } of ordered) {
      const entry = byTable.get(table) ?? {
        imports: [],
        run: { transaction, several, all, sql: one.sql, left: [], writtenBy: [] },
      };
      if (!byTable.has(table)) all.push(entry.run);
      byTable.set(table, entry);
      entry.imports.push(one);
      entry.run.left.push(one.job.options);
    }
    for (const { run } of byTable.values()) {
      if (new Set(run.left.map(({ deleteMissing }) => !deleteMissing)).size > 1)
        throw invalidOption('if one source of a table has deleteMissing, all must have it');
    }
    const childrenFirst = [...byTable.values()].reverse();
    if (several)
      await (await import('./emptying.js')).emptyTables(
        childrenFirst.flatMap((entry) => entry.imports.findLast(empties) ?? []),
        transaction,
      );

    for (const { one, table } of ordered) {
      const { run } = byTable.get(table) as { run: TableRun };
      current = one;
      await one.load(run);
      run.left.shift();
    }
    for (const entry of childrenFirst) {
      current = entry.imports.at(-1);
      await removeOldRows(entry.imports, entry.run);
    }
    if (several) current = undefined;
    for (const { sync } of all) await sync?.close();
    for (const check of new Set(imports.map(({ loaded }) => loaded.finalCheck)))
      if (check) await query({ lease }, check);
    await hooks?.finish(imports);
    await lease.wait(
      restrictionsOf(shared)?.beforeCommit?.(query.bind(undefined, { lease }), (imports[0] as TableImport).result),
    );
    for (const { loaded } of imports) await advanceSequencesOrWarn(loaded.target, loaded.lags);
    if (!shared.dryRun) await (imports[0]?.loaded.commit?.() ?? transaction.commit());
    return imports.map(({ result }) => result);
  } catch (error) {
    // A statement that came after the rollback would commit by itself.
    lease.abort(error);
    for (const { context } of imports) await Promise.all(context?.background.values() ?? []);
    throw error === shared.signal?.reason ? error : (current?.job.explain?.(error) ?? error);
  } finally {
    for (const one of imports) one.close();
    await Promise.all([transaction.rollBack(), ...imports.map(({ connections }) => connections?.close())]);
  }
}

/** `shared` has the options that belong to the transaction. The results are in the jobs' order. */
export async function runImports(
  db: Connection,
  jobs: readonly ImportJob[],
  shared: ImportOptions,
  hooks?: TransactionHooks,
): Promise<ImportResult[]> {
  const imports = jobs.map((job) => new TableImport(job));
  const lease = await leasesOf(db).take(true, shared.signal);
  return loadAll(lease, imports, shared, new Transaction(lease), hooks).finally(lease.release);
}

export async function runImport(db: Connection, job: ImportJob): Promise<ImportResult> {
  return (await runImports(db, [job], job.options))[0] as ImportResult;
}
