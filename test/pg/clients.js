import postgres from 'pg';
import { onTestFinished } from 'vitest';
import { eventually } from '../support/database.js';

/** A connected node-postgres client, with no listener for errors, that ends with the test. */
export async function openClient(url, options = {}) {
  const client = new postgres.Client({ connectionString: url, ...options });
  await client.connect();
  onTestFinished(() => void client.end());
  return client;
}

export const firstValue = async (client, text) => (await client.query({ text, rowMode: 'array' })).rows[0][0];

export const listenersOn = (client) =>
  [client, client.connection, client.connection.stream].map((emitter) =>
    Object.fromEntries(emitter.eventNames().map((name) => [name, emitter.listeners(name)])),
  );

/** Holds a lock on `t` until the test ends. Returns a way to wait until someone waits for it. */
export async function lockTable(pg) {
  const holder = await pg.connect();
  await holder.query('BEGIN; LOCK t');
  const waiters = async () => (await pg.busy("wait_event_type = 'Lock'")).length;
  return { waiters, waitedFor: () => eventually(waiters), release: () => holder.query('ROLLBACK') };
}

export const ENDLESS = "COPY (SELECT generate_series(1, 2000000000), repeat('x', 100)) TO STDOUT";

export const failureOf = (promise) =>
  promise.then(
    () => Promise.reject(new Error('it did not fail')),
    (error) => error,
  );
