import { randomBytes } from 'node:crypto';
import { afterAll, afterEach, beforeAll, expect, inject } from 'vitest';
import { connect } from '../../src/index.ts';

export const server = inject('server');

export const unique = (prefix) => `${prefix}_${randomBytes(4).toString('hex')}`;

export async function eventually(check) {
  for (let tries = 0; !(await check()); tries++) {
    if (tries > 2000) throw new Error(`never came true: ${check}`);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}

/** `undefined` if the server lacks the extension. */
export async function extensionVersion(name) {
  const admin = await connect(server.url);
  const { rows } = await admin.query('SELECT default_version FROM pg_available_extensions WHERE name = $1', [name]);
  await admin.close();
  return rows[0]?.[0];
}

/** A database for one test file. Each test finds it empty, and `db` idle with default settings. */
export function useDatabase(creation = '') {
  const name = unique('test');
  const opened = [];
  const context = {
    name,
    url: `${server.url.replace(/postgres$/, name)}?sslmode=disable`,
    db: undefined,
    /** One more connection, closed after the test. */
    async connect(options, url = context.url) {
      opened.push(await connect(url, options));
      return opened.at(-1);
    },
    sql: (sql, params) => context.db.query(sql, params),
    rows: async (sql, params) => (await context.db.query(sql, params)).rows,
    value: async (sql, params) => (await context.rows(sql, params))[0][0],
    /** A role that owns nothing and may not make temporary tables. */
    async role(grants) {
      const role = unique('role');
      await context.sql(
        `CREATE ROLE ${role}; GRANT USAGE ON SCHEMA public TO ${role}; ${grants.replaceAll('$role', role)}`,
      );
      return role;
    },
    /** Sessions other than `db`'s that are running a statement, or are in a transaction. */
    busy: (condition = 'true') =>
      context.rows(`SELECT query FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend' AND state <> 'idle' AND ${condition}`),
  };
  beforeAll(async () => {
    const admin = await connect(server.url);
    await admin.query(`CREATE DATABASE ${name} TEMPLATE template0 ${creation}`);
    await admin.query(`REVOKE TEMPORARY ON DATABASE ${name} FROM PUBLIC`);
    await admin.close();
    context.db = await connect(context.url);
  });
  afterEach(async () => {
    await Promise.all(opened.splice(0).map((db) => db.close()));
    const left = context.db.inTransaction;
    await context.sql('ROLLBACK; RESET ROLE; RESET ALL; DROP SCHEMA public CASCADE; CREATE SCHEMA public');
    expect(left, 'a transaction was left open').toBe(false);
  });
  afterAll(() => context.db.close());
  return context;
}
