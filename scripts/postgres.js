import { fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { findPostgres } from './postgres-programs.js';

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

// Nothing in it need outlive a crash.
const DEFAULTS = {
  fsync: 'off',
  full_page_writes: 'off',
  timezone: 'UTC',
  datestyle: 'ISO, MDY',
  log_min_error_statement: 'panic',
};

/** Starts a throwaway server. `files` go in its data folder. */
export async function startPostgres({ bin = findPostgres(), settings = {}, files = {} } = {}) {
  const [port, password] = [await freePort(), randomBytes(12).toString('hex')];
  const setup = { bin, port, password, settings: { ...DEFAULTS, ...settings }, files };
  const keeper = fork(new URL('postgres-keeper.js', import.meta.url), [JSON.stringify(setup)], {
    execArgv: [],
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const exited = once(keeper, 'exit');
  const [{ socketFolder, error }] = await Promise.race([
    once(keeper, 'message'),
    exited.then(() => [{ error: 'it ended early' }]),
  ]);
  if (!socketFolder) throw new Error(`PostgreSQL in ${bin} did not start: ${error}`);
  return {
    bin,
    port,
    password,
    socketFolder,
    url: `postgres://postgres:${password}@127.0.0.1:${port}/postgres`,
    async stop() {
      keeper.kill('SIGTERM');
      await exited;
    },
  };
}
