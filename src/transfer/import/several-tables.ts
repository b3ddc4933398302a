// Readies several tables for one transaction: puts parents before their children, and empties them together.
import type { Lease } from '../../drivers/lease.js';
import { tableSql, textArray } from '../sql.js';
import type { TableImport } from './table-import.js';

const TABLES_SQL = `SELECT oid, pg_catalog.row_security_active(oid),
  ARRAY(SELECT confrelid FROM pg_catalog.pg_constraint WHERE conrelid = tables.oid AND contype = 'f' AND NOT condeferred),
  ARRAY(SELECT confrelid FROM pg_catalog.pg_constraint WHERE conrelid = tables.oid AND contype = 'f')
FROM (SELECT pg_catalog.to_regclass(name)::pg_catalog.oid AS oid, n
  FROM pg_catalog.unnest($1::pg_catalog.text[]) WITH ORDINALITY AS given(name, n)) tables ORDER BY n`;

interface Entry {
  one: TableImport;
  /** `null` if it is yet to be made. */
  oid: string | null;
  secured: boolean;
  /** The tables that must have their rows first, and all those that should. */
  needs: string[];
  wants: string[];
}

/** A circle of tables is broken at a deferred key, if it has one. */
function parentsFirst(entries: readonly Entry[]): Entry[] {
  const [left, ordered] = [new Set(entries), [] as Entry[]];
  while (left.size > 0) {
    const waiting = new Set([...left].map(({ oid }) => oid));
    const ready = (parents: 'needs' | 'wants') =>
      [...left].filter((entry) => entry[parents].every((oid) => oid === entry.oid || !waiting.has(oid)));
    const next = [ready('wants'), ready('needs').slice(0, 1), [...left].slice(0, 1)].find((some) => some.length > 0);
    for (const entry of next ?? []) {
      left.delete(entry);
      ordered.push(entry);
    }
  }
  return ordered;
}

export async function arrange({ driver, signal }: Lease, imports: readonly TableImport[]): Promise<TableImport[]> {
  const lookedUp = imports.map(({ job }) =>
    Object.values(job.options.lookup ?? {}).map(({ table }) => tableSql(table)),
  );
  const names = [...new Set([...imports.map(({ sql }) => sql), ...lookedUp.flat()])];
  const { rows } = await driver.query(TABLES_SQL, [textArray(names)]);
  const factsOf = (sql: string) => rows[names.indexOf(sql)] ?? [];
  const entries = imports.map((one, at): Entry => {
    const [oid = null, secured, needs, wants] = factsOf(one.sql);
    const others = (lookedUp[at] ?? []).flatMap((sql) => factsOf(sql)[0] ?? []);
    const listed = (oids: string | null | undefined) => [...(oids?.match(/\d+/g) ?? []), ...others];
    return { one, oid, secured: secured === 't', needs: listed(needs), wants: listed(wants) };
  });
  const ordered = parentsFirst(entries);

  const emptied = ordered.filter(({ one, oid }) => one.job.options.truncate && oid !== null).reverse();
  const tables = [...new Set(emptied.map(({ one }) => one.sql))];
  // TRUNCATE would pass over the policies, and remove other people's rows.
  const sql = emptied.some(({ secured }) => secured)
    ? tables.map((table) => `DELETE FROM ${table}`).join('; ')
    : `TRUNCATE ${tables}`;
  signal.throwIfAborted();
  if (tables.length > 0) await driver.query(sql);
  return ordered.map(({ one }) => one);
}
