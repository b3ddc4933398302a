// The gateway and the tunnel inside somebody's own Node server.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect as connectHttp2, createServer as createHttp2Server } from 'node:http2';
import { json, text } from 'node:stream/consumers';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { connect, upload } from '../../src/index.ts';
import { createGateway, createTunnel } from '../../src/proxy/index.ts';
import { failure, file } from '../support/bytes.js';
import { eventually, server, useDatabase } from '../support/database.js';

const pg = useDatabase();
const failures = [];
const gatewayWith = (options) =>
  createGateway({
    connect: () => connect(pg.url),
    authorize: () => ({ allowColumns: '*' }),
    onFailure: ({ message }) => failures.push(message),
    ...options,
  });
const post = (url) => fetch(`${url}/tables/t`, { method: 'POST', body: 'id\n1\n' });
const count = () => pg.value('SELECT count(*) FROM t');

beforeEach(() => failures.splice(0) && pg.sql('CREATE TABLE t (id int)').then(() => {}));

async function serve(site) {
  await once(site.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void site.close().closeAllConnections?.());
  return `http://127.0.0.1:${site.address().port}`;
}

test("beside the server's own listeners, each takes only what is its own", async () => {
  const [gateway, chat] = [gatewayWith(), new WebSocketServer({ noServer: true })];
  const site = createServer(gateway.handleRequest)
    .on('request', ({ url }, response) => url === '/home' && setTimeout(() => response.end('home'), 50))
    .on('upgrade', gateway.handleUpgrade)
    .on('upgrade', createTunnel({ allow: [`127.0.0.1:${server.port}`] }).handleUpgrade)
    .on(
      'upgrade',
      (message, ...rest) =>
        message.url === '/chat' &&
        chat.handleUpgrade(message, ...rest, (socket) => setTimeout(() => socket.close(1000, 'hi'), 50)),
    );
  const url = await serve(site);
  const ws = url.replace('http', 'ws');
  expect(await (await fetch(`${url}/home`)).text()).toBe('home');
  expect(String((await once(new WebSocket(`${ws}/chat`), 'close'))[1])).toBe('hi');
  await upload(url, 't', file('id\n1\n'));
  expect((await (await pg.connect({ proxy: ws })).query('TABLE t')).rows).toEqual([['1']]);
  // Both claim this one. The loser must not take the process with it.
  await once(
    new WebSocket(`${ws}/tables/t?address=a:1&credits=1`).on('error', () => {}),
    'close',
  ).catch(() => {});
});

test('as a middleware it passes other paths on, and says when another has eaten the body', async () => {
  const { handleRequest } = gatewayWith();
  const site = createServer(async (message, response) => {
    await text(message);
    handleRequest(message, response, () => response.end('next'));
  });
  const url = await serve(site);
  expect(await (await fetch(`${url}/me`)).text()).toBe('next');
  expect([(await post(url)).status, failures]).toEqual([500, [expect.stringMatching(/middleware has read the body/)]]);
});

test('without handleUpgrade, an upload by WebSocket is told so, and no export is run in its place', async () => {
  const url = await serve(createServer(gatewayWith({ authorize: () => failures.push('asked') }).handleRequest));
  expect([(await failure(upload(url, 't', file('id\n1\n'), { transport: 'websocket' }))).message, failures]).toEqual([
    expect.stringMatching(/needs handleUpgrade/),
    [],
  ]);
});

test('an offer of HTTP/2 is declined, and HTTP/2 itself is served', async () => {
  const { url, close } = await gatewayWith().listen(0);
  onTestFinished(close);
  const offering = request(`${url}/tables/t`, { method: 'POST', headers: { connection: 'upgrade', upgrade: 'h2c' } });
  expect(await json((await once(offering.end('id\n1\n'), 'response'))[0])).toMatchObject({ loaded: 1 });

  const session = connectHttp2(await serve(createHttp2Server(gatewayWith().handleRequest)));
  onTestFinished(() => void session.close());
  expect(await json(session.request({ ':method': 'POST', ':path': '/tables/t' }).end('id\n2\n'))).toMatchObject({
    loaded: 1,
  });
  expect(await text(session.request({ ':path': '/tables/t' }))).toBe('id\n1\n2\n');
});

test('a connection in a transaction is refused, since nothing would commit the import', async () => {
  async function begun() {
    const db = await connect(pg.url);
    await db.query('BEGIN');
    return db;
  }
  for (const connecting of [begun, () => {}]) {
    const response = await gatewayWith({ connect: connecting }).fetch(
      new Request('http://a/tables/t', { method: 'POST', body: 'id\n1\n' }),
    );
    expect([response.status, failures.pop(), await count()]).toEqual([
      500,
      expect.stringMatching(/in no transaction/),
      '0',
    ]);
  }
});

test('an onComplete that never ends keeps neither the caller nor the connection', async () => {
  const { url, close } = await gatewayWith({
    authorize: () => ({ allowColumns: '*', onComplete: () => new Promise(() => {}) }),
  }).listen(0);
  onTestFinished(close);
  expect([(await post(url)).status, await count()]).toEqual([200, '1']);
  const sessions =
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'";
  await eventually(async () => (await pg.value(sessions)) === '1');
});
