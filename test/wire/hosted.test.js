// Where hosted servers, proxies and libpq differ from a plain server on this machine.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, connect as dial } from 'node:net';
import { join } from 'node:path';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { WebSocketServer } from 'ws';
import { platform } from '#platform';
import { startPostgres } from '../../scripts/postgres.js';
import { createYielder } from '../../src/base/async.ts';
import { connect, exportRows, importRows, parseSync } from '../../src/index.ts';
import { failure } from '../support/bytes.js';
import { server, useDatabase } from '../support/database.js';
import { isCancelRequest } from '../support/framing.js';
import { tempFolder } from '../support/programs.js';
import { testWith } from '../support/tools.js';

const pg = useDatabase();
const withTls = testWith('openssl', server.tls);
const urlWith = (query) => pg.url.replace('sslmode=disable', query);
const first = async (db, sql) => (await db.query(sql)).rows[0][0];

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

async function listen(onConnection) {
  const sockets = [];
  const listener = createServer((socket) => onConnection(sockets[sockets.push(socket.on('error', () => {})) - 1]));
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void (listener.close() && sockets.map((socket) => socket.destroy())));
  return listener.address().port;
}

const toServer = () => dial(server.port, '127.0.0.1').on('error', () => {});

function fileWith(content) {
  const path = join(tempFolder(), 'file');
  writeFileSync(path, content, { mode: 0o600 });
  return path;
}

test('a cancel that is delivered after its connection has closed hits no later statement', async () => {
  let cancels = 0;
  const port = await listen((client) =>
    client.once('data', (bytes) => {
      const upstream = toServer();
      if (!isCancelRequest(bytes)) return upstream.write(bytes) && client.pipe(upstream).pipe(client);
      cancels++;
      client.end();
      setTimeout(() => upstream.end(bytes), 50);
    }),
  );
  const db = await pg.connect({}, pg.url.replace(`:${server.port}`, `:${port}`));
  // The first rows fill the server's buffer, and the statement ends by itself while the cancel is on its way.
  const query = "SELECT repeat('x', 9999), pg_sleep(n / 40 * 0.035) FROM generate_series(1, 40) n";
  for (let round = 0; round < 4; round++) {
    for await (const _ of exportRows(db, { query })) break;
    expect(await first(db, 'SELECT 1 FROM pg_sleep(0.1)')).toBe('1');
  }
  expect(cancels).toBeGreaterThan(0);
});

test('a cancel goes to the address that is connected, and a name is looked up once', async () => {
  const lookUp = vi.spyOn(platform, 'lookUp').mockResolvedValueOnce(['127.0.0.1']).mockResolvedValue([]);
  const db = await pg.connect({}, pg.url.replace('127.0.0.1', 'localhost'));
  expect((await failure(db.query('SELECT pg_sleep(600)', [], { signal: AbortSignal.timeout(20) }))).name).toBe(
    'TimeoutError',
  );
  expect([await first(db, 'SELECT 1'), lookUp.mock.calls.length]).toEqual(['1', 1]);
});

test("each of a name's addresses gets all of connect_timeout", async () => {
  let links = 0;
  const port = await listen((client) => ++links && setTimeout(() => client.pipe(toServer()).pipe(client), 400));
  vi.spyOn(platform, 'lookUp').mockResolvedValue(['127.0.0.1', '127.0.0.1']);
  await pg.connect({}, `${pg.url.replace(`127.0.0.1:${server.port}`, `localhost:${port}`)}&connect_timeout=30`);
  expect(links).toBe(1);
});

test.each(['text', 'auto'])('rows are exact under an extra_float_digits of 0, on the wire %s', async (wire) => {
  await pg.sql('SET extra_float_digits = 0');
  const query = 'SELECT 1234567.5::float4, 0.1::float8 + 0.2';
  expect(await exportRows(pg.db, { query }, { wire }).toArray()).toEqual([[1234567.5, 0.1 + 0.2]]);
  expect(await pg.value('SHOW extra_float_digits')).toBe('0');
});

test.each([
  'sslMode=verify-full',
  'ssl_mode=require',
  'sslaccept=strict',
  'require_auth=!scram',
  'sslrootcert=system&sslmode=disable',
])('%s is refused, as it would give less safety than was meant', async (query) =>
  expect((await failure(connect(urlWith(query)))).code).toBe('INVALID_OPTION'),
);

test("Prisma's schema is used, and its other parameters pass", async () => {
  await pg.sql('CREATE SCHEMA IF NOT EXISTS "App"');
  expect(
    await first(await pg.connect({}, urlWith('schema=App&connection_limit=1&whatever')), 'SELECT current_schema'),
  ).toBe('App');
  expect((await failure(connect(urlWith('schema=absent')))).code).toBe('UNSUPPORTED_SETTING');
});

withTls("sslmode=prefer goes on without TLS where root.crt is another server's", async () => {
  const db = await pg.connect({}, urlWith(`sslmode=prefer&sslrootcert=${fileWith(server.tls.client.cert)}`));
  expect(await first(db, 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()')).toBe('f');
});

test('a line of .pgpass may name a socket folder', async () => {
  const passfile = fileWith(`${server.socketFolder}:*:*:*:${server.password}\n`);
  const db = await pg.connect(
    {},
    `postgres://postgres@/postgres?host=${server.socketFolder}&port=${server.port}&passfile=${passfile}`,
  );
  expect(await first(db, 'SELECT 1')).toBe('1');
});

test('on Windows the password file is under APPDATA', async () => {
  const folder = tempFolder();
  mkdirSync(join(folder, 'postgresql'));
  writeFileSync(join(folder, 'postgresql/pgpass.conf'), `*:*:*:*:${server.password}\n`);
  vi.stubEnv('APPDATA', folder);
  vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');
  expect(await first(await pg.connect({}, pg.url.replace(`:${server.password}`, '')), 'SELECT 1')).toBe('1');
});

withTls("an address that is only in a certificate's common name is verified", async () => {
  const cwd = tempFolder();
  execFileSync(
    'openssl',
    'req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -days 2 -subj /CN=127.0.0.1'.split(' '),
    { cwd, stdio: 'pipe' },
  );
  const files = {
    'server.crt': readFileSync(join(cwd, 'cert'), 'utf8'),
    'server.key': readFileSync(join(cwd, 'key'), 'utf8'),
  };
  const own = await startPostgres({ bin: server.bin, settings: { ssl: 'on' }, files });
  onTestFinished(() => own.stop());
  const url = `${own.url}?sslmode=verify-full&sslrootcert=${join(cwd, 'cert')}`;
  expect(await first(await pg.connect({}, url), 'SELECT 1')).toBe('1');
  expect((await failure(connect(`${url}&host=elsewhere&hostaddr=127.0.0.1`))).code).toBe('08001');
});

test.each([
  [(socket) => socket.close(1009), /proxy ws:.*1009 \(a message was too large\)/],
  [(socket) => socket.terminate(), /proxy ws:.*1006/],
])('a proxy that ends an import is named, with its code', async (end, pattern) => {
  await pg.sql('CREATE TABLE t (v text)');
  const proxy = new WebSocketServer({ port: 0, host: '127.0.0.1' }).on('connection', (socket) => {
    const upstream = toServer().on('data', (bytes) => socket.send(bytes));
    socket
      .on('message', (bytes) => (bytes.length > 20_000 ? end(socket) : upstream.write(bytes)))
      .on('close', () => upstream.destroy());
  });
  await once(proxy, 'listening');
  onTestFinished(() => proxy.close());
  const db = await pg.connect({ proxy: `ws://127.0.0.1:${proxy.address().port}` });
  expect((await failure(importRows(db, 't', [['x'.repeat(1e6)]]))).message).toMatch(pattern);
});

test('a long run lets the event loop turn, even where the clock stands still', () => {
  vi.spyOn(Date, 'now').mockReturnValue(0);
  const takeTurn = createYielder();
  expect(Array.from({ length: 64 }, () => takeTurn(128 * 1024)).some(Boolean)).toBe(true);
});

test("camelCase renames an object's keys", async () => {
  const options = { rowMode: 'object', camelCase: true };
  expect(await exportRows(pg.db, { query: 'SELECT 1 AS order_id, 2 AS _id' }, options).toArray()).toEqual([
    { orderId: 1, _id: 2 },
  ]);
  expect(parseSync('unit_price\n5\n', { format: 'csv', header: true, ...options })).toEqual([{ unitPrice: '5' }]);
});
