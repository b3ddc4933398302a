// A node-postgres user's program. It is only compiled, under --strict.
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import { type Connection, importRows } from 'pg-copy-wasm';
import copy, { type CopyStreamQuery, type CopyToStreamQuery, from, to, wrap } from 'pg-copy-wasm/pg';

const pool = new pg.Pool();
const client = await pool.connect();
const into: CopyStreamQuery = client.query(from('COPY t FROM STDIN', { highWaterMark: 1 }));
const out: CopyToStreamQuery = new pg.Client().query(copy.to('COPY t TO STDOUT'));
await pipeline(out, into);
export const counts: number[] = [into.rowCount, client.query(to('', { encoding: 'utf8' })).rowCount];
export const connections: Connection[] = [wrap(client), wrap(new pg.Client()), wrap(client as pg.ClientBase)];
await importRows(wrap(client), 't', []);
// @ts-expect-error A pool is many connections.
wrap(pool);
// @ts-expect-error It must be awaited.
wrap(pool.connect());
