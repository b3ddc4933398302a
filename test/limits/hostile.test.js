// Small files that stand for much work, and callers who hold a connection for little.
import { request as httpRequest } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { connect, convert, crc32c, importFile, importRows } from '../../src/index.ts';
import { MinimumRate } from '../../src/proxy/gateway/minimum-rate.ts';
import { createGateway } from '../../src/proxy/index.ts';
import { zip } from '../support/archives.js';
import { failure } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';
import { caller } from '../support/gateway.js';
import {
  HOSTILE,
  HOSTILE_GRANT,
  HOSTILE_TABLE,
  keysOneByOne,
  LONG_PAGES,
  parquetOf,
  parquetOfNulls,
  refusalOf,
  zstdFrame,
  zstdRun,
} from '../support/hostile.js';

const pg = useDatabase();
const MiB = 2 ** 20;
const count = async (table = 't') => Number(await pg.value(`SELECT count(*) FROM ${table}`));
const makeTables = () => pg.sql(`CREATE TABLE t (${HOSTILE_TABLE}); CREATE TABLE other (id int)`);

async function gateway(options, grant) {
  const authorize = (_, { table, action }) =>
    table === 'other' || action === 'export' ? { allowColumns: '*' } : { ...HOSTILE_GRANT, ...grant };
  const { url, close } = await createGateway({ connect: () => connect(pg.url), authorize, ...options }).listen(0);
  onTestFinished(close);
  return { url, ...caller(url, {}) };
}

test.each(Object.entries(HOSTILE))('%s is refused, and another caller is served', async (_, upload) => {
  await makeTables();
  const [api, { code, words }] = [await gateway({}, upload.grant), refusalOf(upload)];
  const [refused, served] = await Promise.all([api.post('t', upload.file()), api.post('other', 'id\n1\n')]);
  expect(refused.body).toMatchObject({ code, message: expect.stringMatching(words) });
  expect([served.body.loaded, await count()]).toEqual([1, 0]);
});

test('rows that are not packed pass however short or bad they are, also where `upload` packs them', async () => {
  await makeTables();
  const file = `id\n${'1\n'.repeat(1_500_000)}${'x\n'.repeat(40_000)}`;
  const api = await gateway({ maxExpansion: 2 }, { dryRun: true });
  expect(await api.upload('t', file)).toMatchObject({ loaded: 1_500_000, rejected: 40_000 });
});

describe('in a script', () => {
  const asText = async (file, options) =>
    new Response(convert(file, { from: 'auto', to: { format: 'text' }, ...options })).text();

  test.each(Object.keys(LONG_PAGES))('a %s page stops at its stated size', async (codec) => {
    expect(await failure(asText(parquetOf(codec, LONG_PAGES[codec](), 400)))).toMatchObject({ code: 'DAMAGED_FILE' });
  });

  test.each([
    ['Brotli', (length) => brotliCompressSync(Buffer.alloc(length, 1))],
    ['gzip', (length) => gzipSync(Buffer.alloc(length, 1))],
    ['zstd', (length) => zstdFrame(zstdRun(1, length))],
  ])('a %s page must have exactly its stated size', async (codec, pack) => {
    expect(await asText(parquetOf(codec, pack(8), 8))).toBe('16843009\n16843009\n');
    for (const length of [4, 12])
      expect(await failure(asText(parquetOf(codec, pack(length), 8)))).toMatchObject({ code: 'DAMAGED_FILE' });
  });

  test('a file that packs very well loads', async () => {
    await makeTables();
    expect(await importFile(pg.db, 't', parquetOfNulls(2e6))).toMatchObject({ loaded: 2e6 });
    const row = `1,${'a'.repeat(MiB)}\n`;
    const packed = zip({ 'a.csv.gz': Buffer.concat([gzipSync('id,v\n'), ...Array(270).fill(gzipSync(row))]) });
    let bytes = 0;
    for await (const chunk of convert(packed, { from: 'auto', to: { format: 'text' } })) bytes += chunk.length;
    expect(bytes).toBe(270 * row.length);
  });

  // As in a Worker, the clock stands still. Only a turn of the event loop lets the abort be sent.
  test.each([
    'Arrow: a null column of a billion rows',
    'gzip: rows with too many fields',
    'gzip: rows with a bad value',
    'zstd: a window of 128 MiB',
    'zip: a million empty zstd blocks',
    'workbook: the same, searched for a footer',
  ])('%s heeds the signal', async (name) => {
    await makeTables();
    const [file, stop] = [HOSTILE[name].file(), new AbortController()];
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => vi.useRealTimers());
    const options = { ...HOSTILE[name].grant, onError: 'reject', onReject() {}, signal: stop.signal };
    const importing = failure(importFile(pg.db, 't', file, options));
    await setTimeout(100);
    stop.abort(new Error('enough'));
    expect(await importing).toBe(stop.signal.reason);
    expect(await count()).toBe(0);
  });

  test.each([
    ['NDJSON', (keys) => importFile(pg.db, 't', keysOneByOne(keys), { create: true }), 1600],
    [
      'objects',
      (keys) =>
        importRows(
          pg.db,
          't',
          String(keysOneByOne(keys))
            .trim()
            .split('\n')
            .map((line) => JSON.parse(line)),
          { create: true },
        ),
      100,
    ],
  ])('create takes keys that appear one by one in %s', async (_, load, keys) => {
    expect(await load(keys)).toMatchObject({ loaded: keys });
    const filled = await pg.rows('SELECT jsonb_strip_nulls(to_jsonb(t))::text FROM t');
    expect(`${filled.join('\n').replaceAll(' ', '')}\n`).toBe(String(keysOneByOne(keys)));
  });
});

describe('the least rate', () => {
  /** The seconds after which a caller is found too slow, who moves so many bytes each second after a fast start. */
  function secondsAllowed(bytesPerSecond) {
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());
    let isSlow = false;
    const rate = new MinimumRate(60_000, () => {
      isSlow = true;
    });
    for (let second = 1; second <= 3600; second++) {
      rate.moved(1e9 + second * bytesPerSecond);
      rate.wait();
      vi.advanceTimersByTime(1000);
      rate.stopWaiting();
      if (isSlow) return second;
      // The gateway's own work is not the caller's delay.
      vi.advanceTimersByTime(5000);
    }
    return Infinity;
  }

  test('is 500 bytes a second', () => {
    expect([0, 1, 250, 500].map(secondsAllowed)).toEqual([60, 61, 119, Infinity]);
  });

  const LIMITS = { idleTimeoutMs: 1000, maxConcurrent: 1 };
  const TOO_SLOW = { code: 'TIMEOUT', message: expect.stringMatching(/500 bytes a second/) };
  const sealed = (text) => {
    const message = Buffer.concat([Buffer.alloc(4), Buffer.from(text)]);
    message.writeUInt32BE(crc32c(message.subarray(4)));
    return message;
  };
  const header = (number) => Buffer.from(Uint32Array.of(number).buffer).reverse();

  function drip(step) {
    const timer = setInterval(step, 50);
    onTestFinished(() => clearInterval(timer));
  }

  /** Sends `start`, and then a byte at a time until there is an answer. */
  async function dripOverHttp(url, start) {
    const request = httpRequest(url, { method: 'POST', headers: { 'content-type': 'application/octet-stream' } }).on(
      'error',
      () => {},
    );
    onTestFinished(() => request.destroy());
    request.write(start);
    drip(() => request.write('1'));
    const response = await new Promise((resolve) => request.on('response', resolve));
    return JSON.parse(Buffer.concat(await response.toArray()));
  }

  const OPENING = JSON.stringify({ type: 'start', version: 1 });
  const DRIPS = {
    'a POST': (api) => dripOverHttp(`${api.url}/tables/t`, 'id\n'),
    'an upload over HTTP': (api) =>
      dripOverHttp(
        `${api.url}/tables/t/uploads/${'a'.repeat(32)}`,
        Buffer.concat([
          header(2 ** 31 + OPENING.length),
          Buffer.from(OPENING),
          header(7),
          sealed('id\n'),
          header(100_000),
        ]),
      ),
    async 'a WebSocket'(api) {
      const { socket, next } = await api.socket('t');
      await next('ready');
      drip(() => socket.send(sealed('1')));
      return (await next('result')).error;
    },
  };

  test.each(Object.keys(DRIPS))('ends %s that drips, and frees its place', async (name) => {
    await makeTables();
    const api = await gateway(LIMITS);
    expect(await DRIPS[name](api)).toMatchObject(TOO_SLOW);
    await expect.poll(async () => (await api.post('other', 'id\n1\n')).body.loaded, { timeout: 60_000 }).toBe(1);
  });

  test('acknowledgements of nothing do not put off the commit', async () => {
    await makeTables();
    const { socket, say, next } = await (await gateway(LIMITS)).socket('t');
    await next('ready');
    socket.send(sealed('id\n1\n'));
    say({ type: 'end', bytes: 5, crc32c: crc32c(Buffer.from('id\n1\n')) });
    await next('prepared');
    drip(() => say({ type: 'ack', messages: 0 }));
    expect((await next('result')).error).toMatchObject({ code: 'TIMEOUT' });
  });

  test('lets a slow uplink take longer than idleTimeoutMs', async () => {
    await makeTables();
    async function* slowly() {
      for (let part = 0; part < 30; part++) yield await setTimeout(100, Buffer.from('1\n'.repeat(500)));
    }
    const api = await gateway({ idleTimeoutMs: 2000 }, { columns: ['id'] });
    const answer = await api.post('t', ReadableStream.from(slowly()), { duplex: 'half' });
    expect(answer.body).toMatchObject({ loaded: 15_000 });
  });

  test.each(['websocket', 'http'])('lets a slow onReject by %s take longer than idleTimeoutMs', async (transport) => {
    await makeTables();
    const api = await gateway({ idleTimeoutMs: 2000 });
    const options = { transport, onReject: () => setTimeout(100) };
    expect(await api.upload('t', `id\n1\n${'x\n'.repeat(30)}`, options)).toMatchObject({ loaded: 1, rejected: 30 });
  });

  test('ends an export whose reader stalls', async () => {
    await pg.sql("CREATE VIEW slow AS SELECT repeat('a', 100) FROM generate_series(1, 100000)");
    const served = createGateway({
      connect: () => connect(pg.url),
      authorize: () => ({ allowColumns: '*' }),
      ...LIMITS,
    });
    const reader = (await served.fetch(new Request('http://localhost/tables/slow'))).body.getReader();
    await reader.read();
    const next = () => served.fetch(new Request('http://localhost/tables/slow/columns')).then(({ status }) => status);
    await expect.poll(next, { timeout: 60_000 }).toBe(200);
    await expect(async () => {
      while (!(await reader.read()).done);
    }).rejects.toMatchObject(TOO_SLOW);
  });
});
