// The tunnel on each runtime, between a plain WebSocket client and a target that the test controls.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { connect, exportFile, importFile } from '../../src/index.ts';
import { failure, file } from '../support/bytes.js';
import { eventually, server, useDatabase } from '../support/database.js';
import { onEachHost } from '../support/hosts.js';

const pg = useDatabase();
const target = createServer((socket) => socket.on('error', () => {})).listen(0, '127.0.0.1');
await once(target, 'listening');
afterAll(() => void target.close());
const address = `127.0.0.1:${target.address().port}`;

const MEGABYTE = 1 << 20;
const WINDOW = 4 * MEGABYTE;
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** How many megabytes are taken before the sender is held back for good. */
async function taken(send) {
  for (let count = 0; count < 200; count++) {
    if (!(await Promise.race([send(Buffer.alloc(MEGABYTE)).then(() => true), pause(700)]))) return count;
  }
  return Infinity;
}
const into = (socket) => (bytes) => new Promise((resolve) => socket.write(bytes, resolve));

onEachHost(
  () => ({ url: pg.url, allow: [address, `127.0.0.1:${server.port}`] }),
  (host) => {
    async function pair(path = '/v1', query = '') {
      const client = new WebSocket(`${host.ws}${path}?address=${address}${query}`).on('error', () => {});
      const heard = { bytes: 0, texts: [], signsOfLife: 0 };
      client.on('ping', () => heard.signsOfLife++);
      client.on('message', (data, isBinary) => {
        if (!isBinary) heard.texts.push(JSON.parse(data));
        else if (data.length === 0) heard.signsOfLife++;
        else heard.bytes += data.length;
      });
      const closed = new Promise((resolve) => client.on('close', (code, reason) => resolve(`${code} ${reason}`)));
      const [[far]] = await Promise.all([once(target, 'connection'), once(client, 'open')]);
      onTestFinished(() => {
        client.terminate();
        far.destroy();
      });
      return { client, far, heard, closed };
    }

    function refusalOf(path, origin) {
      const socket = new WebSocket(host.ws + path, { origin }).on('error', () => {});
      return new Promise((resolve) => {
        socket.on('open', () => resolve('101'));
        socket.on('unexpected-response', async (_, response) =>
          resolve(`${response.statusCode} ${await response.toArray()}`),
        );
      }).finally(() => socket.terminate());
    }

    test('it refuses with the reason, before it dials', async () => {
      let dialled = 0;
      const count = () => dialled++;
      target.on('connection', count);
      onTestFinished(() => void target.off('connection', count));
      expect([
        await refusalOf(`/v1?address=${address}`, 'https://other.example.org'),
        await refusalOf(`/v1?address=${address}&credits=1`, host.url),
        await refusalOf(`/v1?address=${address.replace('127.0.0.1', 'localhost')}`),
        await refusalOf(`/guarded?address=${address}&token=wrong`),
        await refusalOf(`/throwing?address=${address}`),
      ]).toEqual([
        '403 this origin is not allowed',
        '403 this origin is not allowed',
        "403 the target is not in the tunnel's allow list",
        '403 the connection is not authorized',
        "500 the tunnel's authorize function failed",
      ]);
      expect((await fetch(`${host.url}/v1?address=${address}`)).status).toBe(426);
      expect(dialled).toBe(0);
      await pair('/guarded', '&token=open');
    });

    test('a client that did not ask sees no credits', async () => {
      const { client, far, heard } = await pair();
      far.write(Buffer.alloc(2 * WINDOW));
      client.send('{"version":1,"credit":1}');
      client.send(Buffer.from('hello'));
      expect(String((await once(far, 'data'))[0])).toBe('hello');
      await eventually(() => heard.bytes === 2 * WINDOW);
      expect(heard.texts).toEqual([]);
    });

    test('it sends no more than a client has granted, and holds the database back', async () => {
      const { client, far, heard } = await pair('/v1', '&credits=1');
      client.send('{"version":1,"credit":1000}');
      expect(await taken(into(far))).toBeLessThan(40);
      expect(heard).toMatchObject({ bytes: 1000, texts: [{ version: 1, credit: WINDOW }] });
      client.send('{"version":1,"credit":500000}');
      await eventually(() => heard.bytes === 501_000);
    });

    test('it grants no more than the database has taken', async () => {
      const { client, far, heard } = await pair('/v1', '&credits=1');
      let [sent, arrived] = [0, 0];
      const granted = () => heard.texts.reduce((sum, { credit }) => sum + credit, 0);
      const megabytes = await taken(async (bytes) => {
        while (granted() < sent + bytes.length) await once(client, 'message');
        sent += bytes.length;
        for (let at = 0; at < bytes.length; at += MEGABYTE / 4) client.send(bytes.subarray(at, at + MEGABYTE / 4));
      });
      expect(megabytes).toBeLessThan(40);
      far.on('data', (bytes) => (arrived += bytes.length));
      await eventually(() => arrived === (megabytes + 1) * MEGABYTE);
    });

    test('a client without credits that outruns the database is paused, or else dropped', async () => {
      const { client, closed } = await pair();
      const send = (bytes) => new Promise((resolve) => client.send(bytes, (error) => error || resolve()));
      if (host.name === 'Node') expect(await taken(send)).toBeLessThan(40);
      else
        expect((await Promise.all([closed, taken(send)]))[0]).toMatch(
          host.name === 'Deno' ? /^(4429|1006)/ : /^4429 .*faster than the database/,
        );
    });

    test('last words get through, and each side is closed when the other goes', async () => {
      const [first, second, third] = [await pair(), await pair(), await pair()];
      first.far.end('bye');
      expect([await first.closed, first.heard.bytes]).toEqual(['1000 ', 3]);
      second.client.send(Buffer.from('bye'));
      second.client.close();
      expect(String(await second.far.toArray())).toBe('bye');
      third.client.terminate();
      await once(third.far.resume(), 'end');
    });

    test('a quiet connection is kept alive, and an idle one is closed', async () => {
      const { far, heard, closed } = await pair('/idle');
      const farClosed = once(far.resume(), 'close');
      expect(await closed).toMatch(/^4408 nothing passed/);
      expect(heard.signsOfLife).toBeGreaterThan(0);
      await farClosed;
    });

    test('past its limit it refuses, until a connection ends', async () => {
      const { client } = await pair('/single');
      expect(await refusalOf(`/single?address=${address}`)).toBe('503 the tunnel is at its limit of 1 connections');
      client.terminate();
      await eventually(async () => (await refusalOf(`/single?address=${address}`)) === '101');
    });

    test('our client loads, stops an export early, and hears why it was refused', async () => {
      const db = await pg.connect({ proxy: `${host.ws}/v1` });
      await db.query('CREATE TABLE t (v text)');
      expect(await importFile(db, 't', file(`v\n${`${'x'.repeat(999)}\n`.repeat(12_000)}`))).toMatchObject({
        loaded: 12_000,
      });
      let bytes = 0;
      for await (const chunk of exportFile(db, { query: 'SELECT * FROM t, t u' }, { format: 'text' })) {
        bytes += chunk.length;
        if (bytes > 3 * WINDOW) break;
      }
      expect((await db.query('SELECT count(*) FROM t')).rows).toEqual([['12000']]);
      expect((await failure(connect(pg.url, { proxy: `${host.ws}/guarded` }))).message).toMatch(
        /403: .*not authorized/,
      );
    });
  },
);
