import { once } from 'node:events';
import { createServer as createHttpsServer } from 'node:https';
import { createServer } from 'node:net';
import { inspect } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { freePort } from '../../scripts/postgres.js';
import { connect, exportFile, importFile } from '../../src/index.ts';
import { createTunnel } from '../../src/proxy/index.ts';
import { failure, file, textOf } from '../support/bytes.js';
import { eventually, server, useDatabase } from '../support/database.js';
import { testWith } from '../support/tools.js';

const pg = useDatabase();
const database = `127.0.0.1:${server.port}`;

async function listen(options = { allow: [database] }) {
  const tunnel = await createTunnel(options).listen(0);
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

describe('with a target that the test controls', () => {
  async function pair() {
    const target = createServer().listen(0, '127.0.0.1');
    await once(target, 'listening');
    const address = `127.0.0.1:${target.address().port}`;
    const client = new WebSocket(`${await listen({ allow: [address] })}?address=${address}`).on('error', () => {});
    const [[far]] = await Promise.all([once(target, 'connection'), once(client, 'open')]);
    onTestFinished(() => {
      client.terminate();
      far.destroy();
      target.close();
    });
    return { client, far: far.on('error', () => {}) };
  }

  /** How many megabytes are taken before the sender is held back for good. */
  async function taken(send) {
    for (let count = 0; count < 200; count++) {
      const sent = new Promise((resolve) => send(Buffer.alloc(1 << 20), () => resolve(true)));
      if (!(await Promise.race([sent, new Promise((resolve) => setTimeout(resolve, 500))]))) return count;
    }
    return Infinity;
  }

  test('a slow side holds the other back', async () => {
    const { client, far } = await pair();
    client.pause();
    expect(
      await Promise.all([
        taken((bytes, done) => client.send(bytes, done)),
        taken((bytes, done) => far.write(bytes, done)),
      ]),
    ).toEqual([expect.toSatisfy((megabytes) => megabytes < 100), expect.toSatisfy((megabytes) => megabytes < 100)]);
  });

  test('last words get through, and each side is closed when the other goes', async () => {
    const [first, second] = [await pair(), await pair()];
    first.far.end('bye');
    expect(String((await once(first.client, 'message'))[0])).toBe('bye');
    await eventually(() => first.client.readyState === WebSocket.CLOSED);
    second.client.terminate();
    await once(second.far.resume(), 'end');
  });
});
