// Each library, used as well as its manual allows. An opened one is { query, load, unload }.
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';

async function ours(url) {
  const db = await (await import('pg-copy-wasm')).connect(url);
  return {
    query: async (sql) => (await db.query(sql)).rows[0][0],
    load: (sql, source, signal) => db.copyIn(sql, source, { signal }),
    unload: (sql, sink, signal) => pipeline(Readable.fromWeb(db.copyOut(sql)), sink, { signal }),
  };
}

const onNodePostgres = (streams) => async (url) => {
  const [{ default: pg }, { from, to }] = await Promise.all([import('pg'), import(streams)]);
  const client = new pg.Client(url);
  // Without a listener, a lost connection ends the process.
  client.on('error', () => {});
  await client.connect();
  return {
    query: async (text) => (await client.query({ text, rowMode: 'array' })).rows[0][0],
    load: (sql, source, signal) => pipeline(source, client.query(from(sql)), { signal }),
    unload: (sql, sink, signal) => pipeline(client.query(to(sql)), sink, { signal }),
  };
};

async function postgresJs(url) {
  const sql = (await import('postgres')).default(url, { max: 1, onnotice() {} });
  /** The query gets the signal too, and is cancelled when its stream fails. */
  async function run(text, signal, work) {
    const query = sql.unsafe(text).signal(signal);
    try {
      await work(query);
    } catch (error) {
      query.cancel().catch(() => {});
      throw error;
    }
  }
  return {
    query: async (text) => (await sql.unsafe(text).values())[0][0],
    load: (text, source, signal) =>
      run(text, signal, async (query) => pipeline(source, await query.writable(), { signal })),
    unload: (text, sink, signal) =>
      run(text, signal, async (query) => pipeline(await query.readable(), sink, { signal })),
  };
}

export const LIBRARIES = {
  '`copyIn`, `copyOut`': ours,
  '`from`, `to`': onNodePostgres('pg-copy-wasm/pg'),
  'pg-copy-streams': onNodePostgres('pg-copy-streams'),
  'Postgres.js': postgresJs,
};
