// INSERT, for what COPY cannot do: conflicts, tables under row-level security, and rows with
// different columns in one statement. Each column goes as one array parameter, which unlike a
// temporary table needs no privilege.

import type { Table } from '../../catalog/table.js';
import { identifier, identifiers } from '../../sql.js';
import { fieldList, fieldOf, type SentColumns, sourceSql } from './cast-sql.js';
import type { Conflict } from './conflict.js';

/** Shows in the error that a failed `match` raises. */
export const MISMATCH = 'pg_copy_wasm_mismatch';

/** The share of a statement that writes the rows with one set of columns. */
interface Part {
  /** Members of the WITH clause. */
  steps: string[];
  /** A row for each one written. `ours` is NULL for a new row, and else whether this import wrote the one replaced. */
  outcomes: string;
}

const allNew = (id: number) => `SELECT NULL::pg_catalog.bool AS ours FROM written${id}`;

function plainInsert(table: Table, sent: SentColumns, rows: string): string {
  const names = identifiers(sent.columns.map(({ name }) => name));
  return `INSERT INTO ${table.sql} AS stored (${names}) OVERRIDING SYSTEM VALUE SELECT ${fieldList(sent)} FROM ${rows}`;
}

const conflictClause = ({ keys }: Conflict) => (keys.length ? `ON CONFLICT (${identifiers(keys)})` : 'ON CONFLICT');

function insertOrIgnore(table: Table, sent: SentColumns, conflict: Conflict | undefined): string {
  const insert = plainInsert(table, sent, sourceSql(sent));
  return conflict ? `${insert} ${conflictClause(conflict)} DO NOTHING` : insert;
}

/** Keys are assigned only if nothing else is, so that the row still counts as updated. */
function assignedColumns({ columns }: SentColumns, { keys }: Conflict): string[] {
  const settable = columns.filter(({ alwaysIdentity }) => !alwaysIdentity).map(({ name }) => name);
  const others = settable.filter((name) => !keys.includes(name));
  return others.length > 0 ? others : settable;
}

class Upsert {
  constructor(
    readonly table: Table,
    readonly conflict: Conflict,
    readonly sent: SentColumns,
    /** The parameter that lists this import's transaction ids. */
    readonly ownIds: number,
  ) {}

  /** `id` tells its steps from those of other parts. */
  part(id: number): Part {
    const { conflict, sent } = this;
    if (!conflict.isIdentifiedBy(sent.columns)) return this.#insertOrUpdate(id, sourceSql(sent));
    if (!conflict.mayRefuseProposal(sent.columns)) return this.#insertOrUpdate(id, `${this.#lastOfEachKey} ORDER BY n`);
    return this.#updateThenInsert(id);
  }

  /** A key does not reach into inheritance children, but does into partitions. */
  get #target(): string {
    return this.table.kind === 'r' ? `ONLY ${this.table.sql}` : this.table.sql;
  }

  /** Whether this import wrote the stored row, which is then an earlier row of the source. */
  get #isOurs(): string {
    const { readable, kind } = this.table;
    const writer = readable && kind !== 'v' ? 'stored.xmin' : 'NULL::pg_catalog.xid';
    return `(${writer} = ANY ($${this.ownIds}::pg_catalog.xid[])) IS TRUE`;
  }

  /** One statement cannot update a row twice. */
  get #lastOfEachKey(): string {
    const { conflict, sent } = this;
    const identity = [...conflict.keys, ...conflict.match].map((name) => {
      const collation = conflict.collationOf(name);
      return collation ? `${fieldOf(sent, name)} COLLATE ${collation}` : fieldOf(sent, name);
    });
    const hasNull = conflict.keys.map((key) => `${fieldOf(sent, key)} IS NULL`).join(' OR ');
    if (!conflict.nullsEqual) identity.push(`CASE WHEN ${hasNull} THEN n END`);
    const distinct = identity.join(', ');
    return `(SELECT DISTINCT ON (${distinct}) * FROM ${sourceSql(sent)} ORDER BY ${distinct}, n DESC) last`;
  }

  #sameKey(other: (name: string) => string): string {
    const tests = this.conflict.keys.map((key) => {
      const [left, right] = [`stored.${identifier(key)}`, other(key)];
      const equal = `${left} ${this.conflict.equalsOf(key)} ${right}`;
      // IS NOT DISTINCT FROM could use no index.
      return this.conflict.nullsEqual ? `(${equal} OR ${left} IS NULL AND ${right} IS NULL)` : equal;
    });
    return tests.join(' AND ');
  }

  #matches(other: (name: string) => string): string[] {
    return this.conflict.match.map((name) => `stored.${identifier(name)} IS NOT DISTINCT FROM ${other(name)}`);
  }

  #assignments(other: (name: string) => string): string {
    return assignedColumns(this.sent, this.conflict)
      .map((name) => `${identifier(name)} = ${other(name)}`)
      .join(', ');
  }

  #insertOrUpdate(id: number, rows: string): Part {
    const { table, conflict, sent } = this;
    const excluded = (name: string) => `excluded.${identifier(name)}`;
    const matches = this.#matches(excluded).join(' AND ');
    // A plain WHERE would skip the row in silence. The column keeps the planner from raising the error at once.
    const raise = `pg_catalog.concat('${MISMATCH}', ${excluded(conflict.keys[0] as string)} IS NULL)::pg_catalog.bool`;
    const guard = matches ? `WHERE CASE WHEN ${matches} THEN true ELSE ${raise} END` : '';
    const update = `DO UPDATE SET ${this.#assignments(excluded)} ${guard}`;
    const written = `${plainInsert(table, sent, rows)} ${conflictClause(conflict)} ${update} RETURNING ${identifiers(conflict.keys)}`;

    // This sees the table as it was before the statement. LIMIT forces a look-up for each row, which
    // in a small table is a scan that grows with the INSERT. So it is only for where a filter could
    // mislead the planner into a worse join.
    const limit = table.rowSecurity || table.kind === 'v' ? 'LIMIT 1' : '';
    const sameKey = this.#sameKey((key) => `written.${identifier(key)}`);
    const earlier = `SELECT ${this.#isOurs} AS ours FROM ${this.#target} stored WHERE ${sameKey} ${limit}`;
    return {
      steps: [`written${id} AS (${written})`],
      outcomes: `SELECT earlier.ours FROM written${id} written LEFT JOIN LATERAL (${earlier}) earlier ON true`,
    };
  }

  /**
   * Only rows with no stored row are proposed to the INSERT. One whose `match` differs is among them, so
   * nothing of the other row bears on it. The lock keeps a row that was found from being deleted meanwhile.
   */
  #updateThenInsert(id: number): Part {
    const last = (name: string) => `last.${fieldOf(this.sent, name)}`;
    const isStoredRow = [this.#sameKey(last), ...this.#matches(last)].join(' AND ');
    const earlier = `SELECT ${this.#isOurs} AS ours FROM ${this.#target} stored WHERE ${isStoredRow} LIMIT 1 FOR NO KEY UPDATE`;
    const found = `SELECT last.*, earlier.ours FROM ${this.#lastOfEachKey} LEFT JOIN LATERAL (${earlier}) earlier ON true ORDER BY n`;
    const updated = `UPDATE ${this.#target} stored SET ${this.#assignments(last)} FROM found${id} last
      WHERE last.ours IS NOT NULL AND ${this.#sameKey(last)} RETURNING last.ours`;
    const rest = this.#insertOrUpdate(id, `found${id} WHERE ours IS NULL ORDER BY n`);
    // A key that was not found is new, unless it changes on its way in.
    const inserted = this.conflict.keysMayChange(this.sent.columns) ? rest.outcomes : allNew(id);
    return {
      steps: [`found${id} AS MATERIALIZED (${found})`, `updated${id} AS (${updated})`, ...rest.steps],
      outcomes: `SELECT ours FROM updated${id} UNION ALL ${inserted}`,
    };
  }
}

export interface Insert {
  sql: string;
  /** Whether it answers with the rows written, updated and superseded. If not, its row count tells. */
  counts: boolean;
  /** Whether it takes the import's transaction ids, after the columns. */
  takesOwnIds: boolean;
}

/** Foreign keys are checked once, after all of the groups. No two groups may have rows with one key. */
export function insertSql(table: Table, conflict: Conflict | undefined, groups: readonly SentColumns[]): Insert {
  const ownIds = 1 + groups.reduce((count, { columns }) => count + columns.length, 0);
  const updates = (sent: SentColumns) => !!conflict?.updates && assignedColumns(sent, conflict).length > 0;
  const takesOwnIds = groups.some(updates);
  if (groups.length === 1 && !takesOwnIds)
    return { sql: insertOrIgnore(table, groups[0] as SentColumns, conflict), counts: false, takesOwnIds };

  const parts = groups.map((sent, id): Part => {
    if (conflict && updates(sent)) return new Upsert(table, conflict, sent, ownIds).part(id);
    return {
      steps: [`written${id} AS (${insertOrIgnore(table, sent, conflict)} RETURNING 1)`],
      outcomes: allNew(id),
    };
  });
  const sql = `WITH ${parts.flatMap(({ steps }) => steps).join(', ')}
    SELECT pg_catalog.count(*), pg_catalog.count(*) FILTER (WHERE NOT ours), pg_catalog.count(*) FILTER (WHERE ours)
    FROM (${parts.map(({ outcomes }) => outcomes).join(' UNION ALL ')}) outcomes`;
  return { sql, counts: true, takesOwnIds };
}

/** Each row's key as text, in order, or NULL if it can equal no other. `sent` has the key's columns alone. */
export function keysSql(conflict: Conflict, sent: SentColumns): string {
  const key = `ROW(${fieldList(sent)})`;
  const comparable = conflict.nullsEqual ? 'true' : `${key} IS NOT NULL`;
  return `SELECT CASE WHEN ${comparable} THEN ${key}::pg_catalog.text END FROM ${sourceSql(sent)} ORDER BY n`;
}
