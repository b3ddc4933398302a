// One source's way into one table, inside a transaction that run.ts begins and ends.
//
//   source ── reader ── stages/ ── load: missing keys ── encoder ── stream/ or merge/ ── table
//                          └────── create/, which finds the types of new columns, and then loads
import { invalidOption } from '../../base/error.js';
import { Warnings } from '../../base/warnings.js';
import { Owner } from '../../core/owner.js';
import type { Lease } from '../../drivers/lease.js';
import { confinementOf } from '../confinement.js';
import { progressReporter } from '../options.js';
import { Crew } from '../parallel/crew.js';
import { type TableName, tableSql } from '../sql.js';
import type { Transaction } from '../transaction.js';
import { type ImportContext, type LoadContext, readTarget } from './context.js';
import type { SourceKeys } from './delete-missing.js';
import { Load, type Loaded, type LoadSetup } from './load.js';
import { checkImportOptions, type ImportOptions, type ImportResult } from './options.js';
import { Rejects } from './rejects.js';
import type { ImportSource } from './source.js';
import { checkTransformed, withFirstStages } from './stages/first-stages.js';

const STANDING_SQL = `SELECT pg_catalog.row_security_active(oid), relkind IN ('r', 'p') AND pg_catalog.pg_has_role(relowner, 'USAGE')
FROM pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass($1)`;

export interface ImportJob {
  table: TableName;
  options: ImportOptions;
  openSource(context: ImportContext): ImportSource | Promise<ImportSource>;
  /** Makes an error say which of several jobs it is of. */
  explain?(error: unknown): unknown;
}

/** What the jobs of one transaction share. */
export interface Run {
  lease: Lease;
  transaction: Transaction;
  /** With several jobs, the tables have been emptied together, and deferred constraints wait for the last. */
  several: boolean;
  /** For `deleteMissing`, by a table's OID. */
  keys: Map<string, SourceKeys>;
}

export class TableImport {
  readonly sql: string;
  readonly warnings = new Warnings();
  loaded!: Loaded;
  deleted = 0;
  crew: Crew | undefined;
  readonly #background: ImportContext['background'] = new Map();
  #owner: Owner | undefined;
  #source: ImportSource | undefined;
  #rejects: Rejects | undefined;

  /** Checks the job, before any connection is taken. */
  constructor(readonly job: ImportJob) {
    this.sql = tableSql(job.table);
    // A grant also has the gateway's own fields.
    checkImportOptions(job.options, confinementOf(job.options) ? undefined : this.warnings);
  }

  get rejected(): number {
    return this.#rejects?.count ?? 0;
  }

  /** Begins the transaction, and empties the table if asked. Gives nothing where the table is still to be made. */
  async #findTarget(context: ImportContext, { transaction, several }: Run, source: ImportSource) {
    const [{ lease, options }, { sql }] = [context, this];
    const begin = async <T>(next: () => Promise<T>): Promise<T> => {
      if (several) return lease.wait(next());
      if (!source.start) return transaction.begin(options.settings, next);
      await transaction.begin(options.settings, async () => {});
      await source.start(transaction);
      lease.signal.throwIfAborted();
      return lease.wait(next());
    };
    const read = (first?: string) => readTarget(context, sql, transaction.nested, first);
    const truncates = options.truncate && !several;
    if (!options.create && !truncates && !options.rebuildIndexes) return begin(read);

    const [secured, owned] = (await begin(() => lease.driver.query(STANDING_SQL, [sql]))).rows[0] ?? [];
    if (options.create && secured === undefined) return undefined;
    // These come before any weaker lock, or two such imports would deadlock.
    const lock = options.rebuildIndexes && owned === 't' ? `LOCK TABLE ${sql} IN ACCESS EXCLUSIVE MODE; ` : '';
    // TRUNCATE would pass over the policies, and remove other people's rows.
    return read(lock + (truncates ? `${secured === 't' ? 'DELETE FROM' : 'TRUNCATE'} ${sql}` : ''));
  }

  async #loadTable(target: LoadContext, run: Run, source: ImportSource, given: LoadSetup): Promise<Loaded> {
    const { table, options } = target;
    if (options.deleteMissing && !run.keys.has(table.oid))
      run.keys.set(table.oid, new (await import('./on-demand.js')).SourceKeys(target));
    const crew = this.crew?.mayGrow(run.several ? 'several sources share one transaction' : undefined)
      ? this.crew
      : undefined;
    const setup = { ...given, crew, keys: run.keys.get(table.oid), rebuildsIndexes: !!options.rebuildIndexes };
    if (options.addColumns) return (await import('./create/index.js')).loadWithMoreColumns(target, source, setup);
    checkTransformed(target);
    const load = await Load.begin(target, setup);
    return load.run(withFirstStages(await source.open(await load.matcher(), target), source, target));
  }

  async load(run: Run): Promise<void> {
    const [{ lease, transaction, several }, { options, openSource }] = [run, this.job];
    this.#owner = new Owner();
    const context = { lease, owner: this.#owner, options, warnings: this.warnings, background: this.#background };
    const source = await openSource(context);
    this.#source = source;
    if (options.returning && !source.numbersRows) throw invalidOption('returning goes with importRows');
    const rejects = new Rejects(context, () => source.header ?? '');
    this.#rejects = rejects;
    const report = progressReporter(options, lease, source.size);
    let furthest = 0;
    const onRead = (rows: number) => {
      // A new table's rows may be read again.
      furthest = Math.max(furthest, rows);
      report(source.meter.bytes, furthest, rejects.count);
    };

    const setup = { rejects, onRead, checksLater: several || !!options.deleteMissing };
    const target = await this.#findTarget(context, run, source);
    if (options.parallel) this.crew = new Crew(lease, transaction, options, this.warnings);
    if (!target) this.crew?.mayGrow('other connections cannot see a table that is being made');
    this.loaded = target
      ? await this.#loadTable(target, run, source, setup)
      : await (await import('./create/index.js')).loadNewTable(
          context,
          { sql: this.sql, nested: transaction.nested },
          source,
          setup,
        );
    await source.finish?.();
    await rejects.giveHeader();
    if (several) this.close();
  }

  /** Resolves once nothing more will be written. The lease must have been aborted. */
  async stopped(): Promise<void> {
    await Promise.all(this.#background.values());
  }

  close(): void {
    this.#source?.close();
    this.#owner?.releaseAll();
    this.#owner = undefined;
  }

  get result(): ImportResult {
    const [{ counts }, { rejected, deleted }] = [this.loaded, this];
    const { bytes, crc32c } = (this.#source as ImportSource).meter;
    const skipped = counts.read - counts.loaded - rejected;
    return { ...counts, rejected, skipped, deleted, bytes, crc32c, warnings: this.warnings.list() };
  }
}
