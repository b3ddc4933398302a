import { execFile, execFileSync } from 'node:child_process';
import { createReadStream, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { connect } from 'pg-copy-wasm';
import { startPostgres } from '../scripts/postgres.js';
import { root } from '../scripts/tools.js';

/** A throwaway server, reached over TCP on loopback, and a folder for files. */
export async function withDatabase(work) {
  // No checkpoint or autovacuum may fall into one contestant's turn.
  const server = await startPostgres({
    settings: { shared_buffers: '1GB', max_wal_size: '16GB', autovacuum: 'off', checkpoint_timeout: '1d' },
  });
  const url = `${server.url}?sslmode=disable`;
  const db = await connect(url);
  const folder = mkdtempSync(join(tmpdir(), 'pgcopy-bench-'));
  const psql = join(server.bin, 'psql');
  try {
    await work({
      db,
      url,
      version: (await db.query('SHOW server_version')).rows[0][0],
      path: (name) => join(folder, name),
      /** Writes an input as NAME.csv, and returns a function that opens it. */
      file(name) {
        const path = join(folder, `${name}.csv`);
        execFileSync(process.execPath, [join(root, 'bench/inputs/write.js'), name, 'csv', path]);
        return () => createReadStream(path);
      },
      psql: existsSync(psql)
        ? (command) => promisify(execFile)(psql, ['-Xq', url, '-c', command], { cwd: folder })
        : undefined,
    });
  } finally {
    await db.close();
    await server.stop();
    rmSync(folder, { recursive: true });
  }
}

/** The row count, and a sum over the rows' text that no order changes. */
export const fingerprint = async (db) =>
  (await db.query('SELECT count(*), sum(hashtextextended(t::text, 0)) FROM t')).rows[0].join();

export const emptyTable = (db, definition) =>
  db.query(`DROP TABLE IF EXISTS t; CREATE TABLE t (${definition})`).then(() => db.query('CHECKPOINT'));
