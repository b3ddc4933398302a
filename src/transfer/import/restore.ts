// Loads tables as a restore would: another database has already accepted the rows, and they must arrive unchanged.
//
// This has the effect of session_replication_role, but needs only the owner's rights and still checks every key.
// Triggers are disabled, and a foreign key that closes a cycle is made deferrable. Both are undone before the commit,
// so no other session sees them.
import { CopyError, quoted } from '../../base/error.js';
import type { Lease } from '../../drivers/lease.js';
import { textArray } from '../sql.js';
import { inOrder, type Transaction } from '../transaction.js';
import { query } from './context.js';
import type { ImportOptions } from './options.js';
import type { TableImport, TransactionHooks } from './run.js';
import { arrange, type ForeignKey } from './several-tables.js';

/** The bits of pg_trigger's tgtype. */
const INSERT = 4;
const DELETE = 8;
const UPDATE = 16;
const TRUNCATE = 32;

// TimescaleDB's own triggers are part of how it stores rows.
const TRIGGERS_SQL = `SELECT tgrelid, tgrelid::pg_catalog.regclass, pg_catalog.quote_ident(tgname), tgenabled = 'A',
  pg_catalog.pg_has_role(relowner, 'USAGE')
FROM pg_catalog.pg_trigger JOIN pg_catalog.pg_class c ON c.oid = tgrelid JOIN pg_catalog.pg_proc p ON p.oid = tgfoid
WHERE NOT tgisinternal AND tgenabled IN ('O', 'A') AND tgtype & $2::pg_catalog.int4 <> 0 AND relkind IN ('r', 'p')
  AND pronamespace::pg_catalog.regnamespace::pg_catalog.text !~ '^_timescaledb_'
  AND tgrelid = ANY (ARRAY(SELECT relid FROM pg_catalog.pg_partition_tree(pg_catalog.to_regclass($1))) || pg_catalog.to_regclass($1))`;

// The constraints that may have checks waiting on these tables. SET CONSTRAINTS means all that have the name.
const WAITING_SQL = `SELECT pg_catalog.format('%s.%I', connamespace::pg_catalog.regnamespace, conname), pg_catalog.bool_and(condeferred)
FROM pg_catalog.pg_constraint WHERE (connamespace, conname) IN (
  SELECT connamespace, conname FROM pg_catalog.pg_constraint c JOIN pg_catalog.pg_trigger ON tgconstraint = c.oid
  WHERE tgdeferrable AND tgrelid IN (SELECT oid FROM pg_catalog.unnest($1::pg_catalog.oid[]) oid
    UNION SELECT relid FROM pg_catalog.unnest($1::pg_catalog.oid[]) oid, pg_catalog.pg_partition_tree(oid)))
GROUP BY 1`;

// An inheritance child of one of the tables $1 that is not among the tables $2.
const OTHER_CHILD_SQL = `SELECT inhparent::pg_catalog.regclass, inhrelid::pg_catalog.regclass
FROM pg_catalog.pg_inherits JOIN pg_catalog.pg_class c ON c.oid = inhrelid
WHERE NOT relispartition AND relnamespace::pg_catalog.regnamespace::pg_catalog.text !~ '^_timescaledb_'
  AND inhparent IN (SELECT pg_catalog.to_regclass(name) FROM pg_catalog.unnest($1::pg_catalog.text[]) name)
  AND NOT EXISTS (SELECT FROM pg_catalog.unnest($2::pg_catalog.text[]) name WHERE pg_catalog.to_regclass(name) = inhrelid)
LIMIT 1`;

const MAY_MOVE_SQL = `SELECT pg_catalog.bool_and(pg_catalog.has_sequence_privilege(oid, 'UPDATE'))
FROM pg_catalog.unnest($1::pg_catalog.oid[]) oid`;

function eventsOf({ onConflict, truncate, replace, deleteMissing }: ImportOptions): number {
  const removes = truncate || replace || deleteMissing;
  return INSERT | (onConflict?.action === 'update' ? UPDATE : 0) | (removes ? DELETE | TRUNCATE : 0);
}

/**
 * The `allowEmpty` of one of several tables. One empty source table is normal, but if all are empty, the source may be
 * the wrong one.
 */
export const allowsEmpty = (options: ImportOptions, someTableHasRows: boolean): boolean | undefined =>
  options.allowEmpty ?? (someTableHasRows && !!(options.truncate || options.replace || options.deleteMissing));

export class Restore implements TransactionHooks {
  readonly #fireTriggers: boolean;
  #lease!: Lease;
  #nested = false;
  /** The statements that put the tables' definitions back. */
  readonly #undo: string[] = [];
  /** The OIDs of the tables that those alter. */
  readonly #altered = new Set<string>();

  constructor(fireTriggers = false) {
    this.#fireTriggers = fireTriggers;
  }

  #query(sql: string, parameters?: string[]) {
    return query({ lease: this.#lease }, sql, parameters);
  }

  async arrange(lease: Lease, imports: readonly TableImport[], transaction: Transaction) {
    this.#lease = lease;
    this.#nested = transaction.nested;
    await this.#checkChildren(imports);
    if (!this.#fireTriggers) await this.#disableTriggers(imports);
    return arrange(lease, imports, (keys) => this.#makeDeferred(keys));
  }

  /** Emptying a table empties its inheritance children too, but only its own rows come back. */
  async #checkChildren(imports: readonly TableImport[]): Promise<void> {
    const emptied = imports.filter(({ job }) => job.options.truncate || job.options.replace);
    if (emptied.length === 0) return;
    const lists = [emptied, imports].map((list) => textArray(list.map(({ sql }) => sql)));
    const [parent, child] = (await this.#query(OTHER_CHILD_SQL, lists)).rows[0] ?? [];
    if (!parent) return;
    throw new CopyError(`emptying ${parent} would also empty its child ${child}, which is not among the tables`, {
      code: '0A000',
      hint: 'Load the child too, or use onConflict with deleteMissing.',
    });
  }

  async #disableTriggers(imports: readonly TableImport[]): Promise<void> {
    const found = await inOrder(
      imports.map(({ sql, job }) => this.#query(TRIGGERS_SQL, [sql, String(eventsOf(job.options))])),
    );
    for (const [at, { context }] of imports.entries()) {
      for (const [oid, table, name, always, owned] of found[at]?.rows ?? []) {
        if (owned !== 't') {
          throw new CopyError(
            `the trigger ${name} could change the rows of ${table}, and only its owner can disable it`,
            {
              code: '42501',
              hint: "Connect as the table's owner, or to let the triggers run, set fireTriggers.",
            },
          );
        }
        await this.#query(`ALTER TABLE ONLY ${table} DISABLE TRIGGER ${name}`);
        this.#undo.push(`ALTER TABLE ONLY ${table} ENABLE ${always === 't' ? 'ALWAYS ' : ''}TRIGGER ${name}`);
        this.#altered.add(oid as string);
        const message = `the rows were stored without running triggers, such as ${quoted(name as string)}: to run them, set fireTriggers`;
        context.warnings.add('TRIGGERS_SKIPPED', message);
      }
    }
  }

  async #makeDeferred(keys: readonly ForeignKey[]): Promise<void> {
    for (const { alterSql, table, parent } of keys) {
      if (!alterSql) continue;
      await this.#query(`${alterSql} DEFERRABLE INITIALLY DEFERRED`);
      this.#undo.push(`${alterSql} NOT DEFERRABLE`);
      this.#altered.add(table).add(parent);
    }
  }

  async finish(imports: readonly TableImport[]): Promise<void> {
    if (this.#undo.length > 0) {
      await this.#runWaitingChecks();
      await this.#query(this.#undo.join('; '));
    }
    // Unless the caller says otherwise, the sequences move wherever the role may move them.
    for (const { target, lags } of imports.map(({ loaded }) => loaded)) {
      if (lags.length === 0 || target.options.syncSequences !== undefined) continue;
      const { rows } = await this.#query(MAY_MOVE_SQL, [
        textArray(lags.map(({ column }) => column.sequence?.oid ?? null)),
      ]);
      target.options = { ...target.options, syncSequences: rows[0]?.[0] === 't' };
    }
  }

  /** A table cannot be altered while checks of its rows are waiting. */
  async #runWaitingChecks(): Promise<void> {
    if (!this.#nested) return void (await this.#query('SET CONSTRAINTS ALL IMMEDIATE'));
    const { rows } = await this.#query(WAITING_SQL, [textArray([...this.#altered])]);
    const deferred = rows.filter(([, initiallyDeferred]) => initiallyDeferred === 't');
    if (rows.length > 0) await this.#query(`SET CONSTRAINTS ${rows.map(([name]) => name)} IMMEDIATE`);
    if (deferred.length > 0) await this.#query(`SET CONSTRAINTS ${deferred.map(([name]) => name)} DEFERRED`);
  }
}
