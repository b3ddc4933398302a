import { type Connection, connect } from '../wire/connection.js';
import type { DATABASE_FLAGS, Flags } from './flags.js';
import { say } from './messages.js';

export async function withDatabase<T>(
  { url, proxy }: Flags<typeof DATABASE_FLAGS>,
  signal: AbortSignal,
  work: (db: Connection) => Promise<T>,
): Promise<T> {
  const db = await connect(url, { proxy, signal, onNotice: ({ severity, message }) => say(`${severity}: ${message}`) });
  try {
    return await work(db);
  } finally {
    await db.close();
  }
}
