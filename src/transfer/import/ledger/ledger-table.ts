// The ledger's table. It is a stored format, which docs/guides/resuming.md describes.
//
// A transaction claims its file's record before it reads a row, and writes the record before it commits. The claim
// locks the record, so concurrent runs wait for each other, and each sees the other's progress. No lock outlives a
// transaction, which a transaction pooler requires.
import { CopyError } from '../../../base/error.js';
import type { Parameter } from '../../../drivers/driver.js';
import type { Lease } from '../../../drivers/lease.js';
import { literal, type TableName, tableSql, textArray } from '../../sql.js';
import { query } from '../context.js';

const VERSION = 1;

/** Begins the name of a source that has none of its own. */
export const BY_CONTENT = 'content:';

/** How far a file has been read, in rows, good or bad. */
export interface Position {
  rows: number;
  checksum: number;
  /** By the table's column: the decimal mark or the date order under which those rows were read. */
  styles: Record<string, string>;
}

export interface Content {
  bytes: number;
  crc32c: number;
}

export interface FileRecord {
  /** Set once the whole file is loaded. */
  content?: Content | undefined;
  /** Set while the file is partly loaded. */
  position?: Position | undefined;
  rejected: number;
}

const COLUMNS = 'file, version, bytes, crc32c, rows_done, rows_checksum, styles, rejected';

const createSql = (name: string) => `CREATE TABLE IF NOT EXISTS ${name} (
  target text NOT NULL,
  file text NOT NULL,
  version int2 NOT NULL,
  bytes int8,
  crc32c int8,
  rows_done int8,
  rows_checksum int8,
  styles jsonb,
  rejected int8 NOT NULL DEFAULT 0,
  committed_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
  PRIMARY KEY (target, file)
)`;

const lockSql = (key: string) =>
  `SELECT pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtextextended(${literal(`pg-copy-wasm ${key}`)}, 0))`;

/** A table's name with its schema, so that every spelling gives the same. One that is missing gets the name that it would have. */
const NAME_SQL = `
SELECT pg_catalog.format('%I.%I', COALESCE(nspname, parts[pg_catalog.cardinality(parts) - 1], pg_catalog.current_schema(), ''),
  parts[pg_catalog.cardinality(parts)]::pg_catalog.name), relation IS NOT NULL
FROM pg_catalog.parse_ident($1) parts CROSS JOIN pg_catalog.to_regclass($1) relation
LEFT JOIN pg_catalog.pg_class c ON c.oid = relation LEFT JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace`;

export async function findTable(lease: Lease, table: TableName): Promise<{ name: string; exists: boolean }> {
  const [name, exists] = (await query({ lease }, NAME_SQL, [tableSql(table)])).rows[0] ?? [];
  return { name: name as string, exists: exists === 't' };
}

/** The records of one target table. Each method runs in the caller's open transaction. */
export class LedgerTable {
  readonly #lease: Lease;

  private constructor(
    lease: Lease,
    readonly name: string,
    readonly target: string,
  ) {
    this.#lease = lease;
  }

  static async open(lease: Lease, ledger: TableName, target: string): Promise<LedgerTable> {
    const { name, exists } = await findTable(lease, ledger);
    // IF NOT EXISTS alone fails where two runs race, and needs the right to create even where the table is there.
    if (!exists) await query({ lease }, `${lockSql(name)}; ${createSql(name)}`);
    return new LedgerTable(lease, name, target);
  }

  async #records(sql: string, parameters: readonly Parameter[]): Promise<Map<string, FileRecord>> {
    const { rows } = await query({ lease: this.#lease }, sql, [this.target, ...parameters]).catch((cause) => {
      if (cause?.code !== '42703' && cause?.code !== '42P10') throw cause;
      throw this.#unusable('is not a ledger', 'Name a table that is missing, and it will be made.', cause);
    });
    return new Map(
      rows.map(([file, version, bytes, crc32c, done, checksum, styles, rejected]) => {
        if (Number(version) !== VERSION)
          throw this.#unusable(`has a record of version ${version}`, 'Upgrade pg-copy-wasm.');
        const content = bytes === null ? undefined : { bytes: Number(bytes), crc32c: Number(crc32c) };
        const position =
          done === null
            ? undefined
            : { rows: Number(done), checksum: Number(checksum), styles: JSON.parse(styles ?? '{}') };
        return [file as string, { content, position, rejected: Number(rejected) }];
      }),
    );
  }

  #unusable(why: string, hint: string, cause?: unknown): CopyError {
    return new CopyError(`the table ${this.name} ${why}`, { code: 'BAD_LEDGER', hint, cause });
  }

  /** The records of `files`, or all records. */
  read(files?: readonly string[]): Promise<Map<string, FileRecord>> {
    return this.#records(
      `SELECT ${COLUMNS} FROM ${this.name} WHERE target = $1 AND file <> '' ${files ? 'AND file = ANY ($2)' : ''}`,
      files ? [textArray(files)] : [],
    );
  }

  /** A corrected source has another hash, and would store again the rows that it had stored before it failed. */
  async refuseOtherUnfinished(file: string): Promise<void> {
    const sql = `SELECT ${COLUMNS} FROM ${this.name} WHERE target = $1 AND file LIKE '${BY_CONTENT}%' AND bytes IS NULL`;
    const [other] = (await this.#records(sql, [])).keys();
    if (other === undefined) return;
    throw new CopyError('another source with no name is only partly loaded, and this may be a corrected copy of it', {
      code: 'FILE_CHANGED',
      hint: `If it is not, finish that load first. If it is, run this and load it again: UPDATE ${this.name} SET file = '${file}' ${this.#whereSql(other)}`,
    });
  }

  /** For a target that is missing, so that only one run makes it. */
  async lockTarget(): Promise<void> {
    await query({ lease: this.#lease }, lockSql(this.target));
  }

  /**
   * Serializes runs even on different files. It locks a record, because an advisory lock would not tell a waiting run
   * that its snapshot is stale.
   */
  async lockAllFiles(): Promise<void> {
    await this.claim('');
  }

  /**
   * Locks the file's record, and returns it. A SELECT would take a predicate lock, with which serializable runs on
   * different files would fail each other. An upsert takes none.
   */
  async claim(file: string): Promise<FileRecord> {
    const sql = `INSERT INTO ${this.name} (target, file, version) VALUES ($1, $2, ${VERSION})
      ON CONFLICT (target, file) DO UPDATE SET file = excluded.file RETURNING ${COLUMNS}`;
    return (await this.#records(sql, [file])).get(file) as FileRecord;
  }

  async write(records: ReadonlyMap<string, FileRecord>): Promise<void> {
    const rows = [...records].map(([file, { content, position, rejected }]) => ({
      file,
      ...content,
      rows_done: position?.rows,
      rows_checksum: position?.checksum,
      styles: position?.styles,
      rejected,
    }));
    const changed = ['bytes', 'crc32c', 'rows_done', 'rows_checksum', 'styles', 'rejected', 'committed_at'];
    await query(
      { lease: this.#lease },
      `INSERT INTO ${this.name} (target, ${COLUMNS})
       SELECT $1, file, ${VERSION}, bytes, crc32c, rows_done, rows_checksum, styles, rejected FROM pg_catalog.json_to_recordset($2)
         AS given (file text, bytes int8, crc32c int8, rows_done int8, rows_checksum int8, styles jsonb, rejected int8)
       ON CONFLICT (target, file) DO UPDATE SET ${changed.map((name) => `${name} = excluded.${name}`)}`,
      [this.target, JSON.stringify(rows)],
    );
  }

  /** For the hint of an error, and so for a person to read. */
  #whereSql(file?: string): string {
    const text = (value: string) => `'${value.replaceAll("'", "''")}'`;
    return `WHERE target = ${text(this.target)}${file === undefined ? '' : ` AND file = ${text(file)}`}`;
  }

  deleteSql(file?: string): string {
    return `DELETE FROM ${this.name} ${this.#whereSql(file)}`;
  }
}
