import { once } from 'node:events';
import { createServer as createHttpsServer } from 'node:https';
import { inspect } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { freePort } from '../../scripts/postgres.js';
import { connect, exportFile, importFile } from '../../src/index.ts';
import { createTunnel } from '../../src/proxy/index.ts';
import { failure, file, textOf } from '../support/bytes.js';
import { server, useDatabase } from '../support/database.js';
import { testWith } from '../support/tools.js';

const pg = useDatabase();
const database = `127.0.0.1:${server.port}`;

async function listen(options = { allow: [database] }) {
  const tunnel = await createTunnel({ ...options, onFailure() {} }).listen(0);
  onTestFinished(tunnel.close);
  return tunnel.url;
}

function statusOf(url, origin) {
  const socket = new WebSocket(url, { origin });
  return new Promise((resolve) => {
    socket
      .on('open', () => resolve(101))
      .on('unexpected-response', (_, response) => resolve(response.statusCode))
      .on('error', () => {});
  }).finally(() => socket.terminate());
}

test('a file goes in and comes back through it', async () => {
  const db = await pg.connect({ proxy: await listen() });
  const csv = `id,v\n${Array.from({ length: 50_000 }, (_, i) => `${i},"é ""${'x'.repeat(i % 90)}"\n`).join('')}`;
  await db.query('CREATE TABLE t (id int, v text)');
  expect(await importFile(db, 't', file(csv))).toMatchObject({ loaded: 50_000 });
  expect(await textOf(exportFile(db, { query: 'SELECT * FROM t ORDER BY id' }, { format: 'csv', header: true }))).toBe(
    csv,
  );
});

describe('it is closed by default', () => {
  test('to targets that are not listed, as they are written', async () => {
    const url = await listen();
    expect(await statusOf(`${url}?address=${database}`)).toBe(101);
    for (const address of [`localhost:${server.port}`, `${database}0`, `${database}/`, ''])
      expect(await statusOf(`${url}?address=${address}`)).toBe(403);
    expect(await statusOf(url)).toBe(400);
    expect(await statusOf(`${await listen({ allow: [] })}?address=${database}`)).toBe(403);
  });

  test('to pages that are not listed, itself included', async () => {
    const status = async (origins, origin) => {
      const url = await listen({ allow: [database], origins });
      return statusOf(`${url}?address=${database}`, origin ?? url.replace('ws', 'http').replace('/v1', ''));
    };
    const listed = ['https://app.example.org/'];
    expect([
      await status(),
      await status(listed, 'null'),
      await status(listed, 'https://app.example.org.evil.test'),
    ]).toEqual([403, 403, 403]);
    expect([await status(listed, 'https://app.example.org'), await status('*')]).toEqual([101, 101]);
  });

  test.each([
    [undefined],
    [{}],
    [{ allow: '*' }],
    [{ allow: ['*'] }],
    [{ allow: ['db'] }],
    [{ allow: [], origins: 'https://a.test' }],
    [{ allow: [], authorize: true }],
    [{ allow: [], maxConnections: 0 }],
  ])('and %j is no way to open it', (options) => {
    expect(() => createTunnel(options)).toThrow(expect.objectContaining({ code: 'INVALID_OPTION' }));
  });
});

test('each way of failing to get through is named, without the password or the token', async () => {
  const dead = await freePort();
  const attempts = [
    [pg.url, `ws://127.0.0.1:${dead}/v1?token=hunter2`, /proxy ws:\/\/127.0.0.1:\d+: .*ECONNREFUSED/],
    [pg.url, await listen({ allow: [] }), /403.*allow list/],
    [
      pg.url.replace(server.port, dead),
      await listen({ allow: [`127.0.0.1:${dead}`] }),
      /502.*could not reach the database/,
    ],
  ];
  for (const [url, proxy, pattern] of attempts) {
    const error = await failure(connect(url, { proxy }));
    expect(error).toMatchObject({ code: '08001', message: expect.stringMatching(pattern) });
    expect(inspect(error, { depth: 9 })).not.toMatch(new RegExp(`${server.password}|hunter2`));
  }
});

test.each([
  ['', 'ws://proxy.invalid/v1'],
  ['sslmode=require', 'ws://127.0.0.1:1/v1'],
  ['sslmode=verify-full', 'wss://proxy.invalid/v1'],
])('%j is not honoured by %s, and nothing is sent', async (query, proxy) => {
  expect(await failure(connect(`${server.url}?${query}`, { proxy }))).toMatchObject({ code: 'UNSUPPORTED_SETTING' });
});

testWith('openssl', server.tls)('mounted on an HTTPS server, it satisfies sslmode and channel_binding', async () => {
  const https = createHttpsServer(server.tls.server).listen(0, '127.0.0.1');
  await once(https.on('upgrade', createTunnel({ allow: [database] }).handleUpgrade), 'listening');
  onTestFinished(() => void https.close());
  const proxy = (host, port) => `wss://127.0.0.1:${https.address().port}/v2?address=${host}:${port}`;
  const url = `${server.url}?sslmode=require&channel_binding=require`;
  const db = await pg.connect({ proxy, tls: { ca: server.tls.server.cert, servername: 'localhost' } }, url);
  expect((await db.query('SELECT 1')).rows).toEqual([['1']]);
  expect((await failure(connect(url, { proxy }))).message).toMatch(/certificate/);
});
