// How each library opens a transaction, as conformance.js wants it. Each is given its modules, since not all load everywhere.

/** node-postgres and Neon's driver. They have no transaction of their own, so a wrap outlives it. */
export const onPool = (pool, wrap) => ({
  cancels: true,
  outlives: true,
  async transaction(work) {
    const client = await pool.connect();
    try {
      await client.query('BEGIN');
      const result = await work(wrap(client), (sql) => client.query(sql));
      await client.query('COMMIT');
      return result;
    } catch (error) {
      await client.query('ROLLBACK');
      throw error;
    } finally {
      client.release();
    }
  },
});

export const onPostgres = (sql, wrap) => ({
  cancels: true,
  pooled: true,
  outside: wrap(sql),
  // In an object, or Postgres.js would take a returned array for queries.
  transaction: async (work) =>
    (await sql.begin(async (tx) => ({ result: await work(wrap(tx), (text) => tx.unsafe(text)) }))).result,
});

export const onPGlite = (pglite, wrap) => ({
  outside: wrap(pglite),
  transaction: (work) => pglite.transaction((tx) => work(wrap(tx), (sql) => tx.exec(sql))),
});

export const onDrizzle = (db, wrap, traits) => ({
  ...traits,
  outside: wrap(db),
  transaction: (work) => db.transaction((tx) => work(wrap(tx), (sql) => tx.execute(sql))),
});

export function neonThrough({ Pool, neonConfig }, tunnel, url, webSocketConstructor) {
  Object.assign(neonConfig, { webSocketConstructor, wsProxy: `${new URL(tunnel).host}/v1`, useSecureWebSocket: false });
  return new Pool({ connectionString: url });
}
