import { type Connection, connect } from '../drivers/connection.js';
import { say } from './messages.js';

interface Address {
  url?: string | undefined;
  proxy?: string | undefined;
}

/** `reword` is for a failure to connect. */
export async function withDatabase<T>(
  { url, proxy }: Address,
  signal: AbortSignal,
  work: (db: Connection) => Promise<T>,
  reword = (error: unknown) => error,
): Promise<T> {
  const db = await connect(url, {
    proxy,
    signal,
    onNotice: ({ severity, message }) => say(`${severity}: ${message}`),
  }).catch((error) => Promise.reject(reword(error)));
  try {
    return await work(db);
  } finally {
    await db.close();
  }
}
