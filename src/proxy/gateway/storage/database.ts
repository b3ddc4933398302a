// Keeps the parts of uploads in a table of the target database.
import { checkRecord } from '../../../base/error.js';
import { checkOptionNames } from '../../../base/option-names.js';
import type { Query } from '../../../drivers/driver.js';
import { literal, type TableName, tableSql } from '../../../transfer/sql.js';
import { EXPIRY_MS, type Storage, type Store } from './store.js';

export const DEFAULT_TABLE = 'pg_copy_uploads';
// Bounds the time that one request spends on the uploads of others.
const EXPIRED_AT_ONCE = 5;

export interface DatabaseStorageOptions {
  /** The default is `pg_copy_uploads`. Without a schema, it is in the gateway's. */
  table?: TableName | undefined;
}

export interface DatabaseStorage {
  readonly table: TableName;
}

/** For a gateway's `storage`: the parts of uploads wait in a table, which is made if it is missing. */
export function databaseStorage(options: DatabaseStorageOptions = {}): DatabaseStorage {
  checkRecord('the options', options);
  checkOptionNames(options, ['table']);
  const { table = DEFAULT_TABLE } = options;
  tableSql(table);
  return { table };
}

/**
 * Of two instances that race, the second waits for the first and then finds a duplicate. Row-level security with no
 * policy hides the rows from every role but the owner, whatever default privileges the schema has.
 */
const creationSql = (table: string) =>
  `DO ${literal(`BEGIN
    CREATE TABLE ${table} (
      upload pg_catalog.text, name pg_catalog.text, data pg_catalog.bytea NOT NULL,
      expires pg_catalog.timestamptz NOT NULL, PRIMARY KEY (upload, name));
    ALTER TABLE ${table} ALTER data SET STORAGE EXTERNAL, ENABLE ROW LEVEL SECURITY;
    CREATE INDEX ON ${table} (expires);
  EXCEPTION WHEN duplicate_table OR duplicate_object OR unique_violation THEN NULL;
  END`)}`;

function fromBase64(text: string): Uint8Array {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return bytes;
}

function tableStore(table: string, query: Query): Store {
  return {
    async get(upload, name) {
      const sql = `SELECT pg_catalog.encode(data, 'base64') FROM ${table} WHERE upload = $1 AND name = $2`;
      const select = () => query(sql, [upload, String(name)]);
      // Every request reads the upload's owner first, and outside a transaction.
      const { rows } = await select().catch(async (error) => {
        if (error?.code !== '42P01' || name !== 'owner') throw error;
        await query(creationSql(table));
        return select();
      });
      return rows[0] && fromBase64(rows[0][0] as string);
    },
    async put(upload, name, value) {
      await query(
        `INSERT INTO ${table} (upload, name, data, expires)
         VALUES ($1, $2, $3::pg_catalog.bytea, pg_catalog.now() + '${EXPIRY_MS} ms')
         ON CONFLICT (upload, name) DO UPDATE SET data = excluded.data`,
        [upload, String(name), value],
      );
    },
    async deleteParts(upload) {
      await query(`DELETE FROM ${table} WHERE upload = $1 AND name ~ '^[0-9]'`, [upload]);
    },
    async expireOthers() {
      // All of an upload's values are deleted together, or its next owner could read the old outcome.
      await query(`DELETE FROM ${table} WHERE upload IN (SELECT upload FROM ${table}
        WHERE name = 'owner' AND expires < pg_catalog.now() LIMIT ${EXPIRED_AT_ONCE} FOR UPDATE SKIP LOCKED)`);
    },
  };
}

export function inTable({ table: name }: DatabaseStorage, schema: string): Storage {
  const sql = tableSql(name);
  const hasSchema = /^"(?:[^"]|"")+"\./.test(sql);
  // A grant's settings may change the search path.
  const table = hasSchema ? sql : `${tableSql({ name: schema })}.${sql}`;
  return { table, open: (query) => tableStore(table, query) };
}
