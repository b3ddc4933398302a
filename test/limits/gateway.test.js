// The limits of docs/limits.md on what a stranger sends.
import { gzipSync } from 'node:zlib';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { connect, crc32c } from '../../src/index.ts';
import { createGateway } from '../../src/proxy/index.ts';
import { failure } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';
import { caller } from '../support/gateway.js';

const pg = useDatabase();
const MiB = 1024 * 1024;
const count = async () => Number(await pg.value('SELECT count(*) FROM t'));

beforeEach(() => pg.sql('CREATE TABLE t (id int, v text)'));

async function gateway(options, grant) {
  const authorize = () => ({ allowColumns: '*', ...grant });
  const { url, close } = await createGateway({ connect: () => connect(pg.url), authorize, ...options }).listen(0);
  onTestFinished(close);
  return caller(url, {});
}

/** Each gives the result or the error. */
const ROUTES = {
  POST: async (api, bytes) => (await api.post('t', bytes)).body,
  upload: (api, bytes) => api.upload('t', bytes).catch((error) => error),
};

describe.each(Object.entries(ROUTES))('gzip by %s', (_, send) => {
  const ROW_BYTES = 64 * 1024;
  const rows = Buffer.from(`1,${'a'.repeat(ROW_BYTES - 3)}\n`.repeat(MiB / ROW_BYTES));
  const bomb = (megabytes, start = 'id,v\n') =>
    gzipSync(Buffer.concat([Buffer.from(start), ...Array(megabytes).fill(rows)]));

  test('is refused soon after 32 MiB if it expands past maxExpansion', async () => {
    const seen = [0];
    const api = await gateway({}, { onProgress: (progress) => seen.push(progress.rows) });
    const refused = await send(api, bomb(100));
    expect(refused).toMatchObject({ code: 'TOO_LARGE', message: expect.stringMatching(/maxExpansion.*250/) });
    expect(seen.at(-1) * ROW_BYTES).toBeLessThanOrEqual(32 * MiB);
    expect(await count()).toBe(0);
  });

  test('may expand any number of times up to 32 MiB, and beyond if the limit is lifted', async () => {
    expect(await send(await gateway(), bomb(31))).toMatchObject({ loaded: 31 * 16 });
    expect(await send(await gateway({ maxExpansion: Infinity }), bomb(40))).toMatchObject({ loaded: 40 * 16 });
  });

  test('passes a large file of rows that are nearly the same, unless the limit is lowered', async () => {
    const line = (_, i) => `${i},${'unchanged '.repeat(40)}\n`;
    const text = `id,v\n${Array.from({ length: 100_000 }, line).join('')}`;
    const packed = gzipSync(text);
    expect(text.length).toBeGreaterThan(Math.max(32 * MiB, 80 * packed.length));
    expect(await send(await gateway({}, { dryRun: true }), packed)).toMatchObject({ loaded: 100_000 });
    expect(await send(await gateway({ maxExpansion: 50 }), packed)).toMatchObject({ code: 'TOO_LARGE' });
  });

  test('is counted where it holds no rows', async () => {
    const skipped = await gateway({}, { dialect: { skipLines: 1e9 } });
    expect(await send(skipped, bomb(40))).toMatchObject({ code: 'TOO_LARGE' });
    const afterEnd = bomb(40, '1\ta\n\\.\n');
    expect(await send(await gateway({}, { dialect: { format: 'text' } }), afterEnd)).toMatchObject({
      code: 'TOO_LARGE',
    });
    expect(await count()).toBe(0);
  });
});

test('maxExpansion is checked', async () => {
  expect(await failure(gateway({ maxExpansion: 0 }))).toMatchObject({ code: 'INVALID_OPTION' });
});

test.each(Object.entries(ROUTES))('a row by %s may be 8 MiB', async (_, send) => {
  const api = await gateway();
  const file = (bytes) => Buffer.from(`id,v\n1,${'a'.repeat(bytes - 2)}\n`);
  expect(await send(api, file(8 * MiB))).toMatchObject({ loaded: 1 });
  expect(await send(api, file(8 * MiB + 1))).toMatchObject({
    code: '54000',
    line: 2,
    message: expect.stringContaining(`${8 * MiB}`),
  });
});

test("a POST's answer keeps 100 rejects, or 1 MiB of them, and counts them all", async () => {
  const api = await gateway({}, { onError: 'reject' });
  const short = await api.post('t', `id,v\n${'x,a\n'.repeat(500)}`);
  expect([short.body.rejected, short.body.rejects.length]).toEqual([500, 100]);
  const long = await api.post('t', `id,v\n${`x,${'a'.repeat(300_000)}\n`.repeat(10)}`);
  expect([long.body.rejected, long.body.rejects.length]).toEqual([10, 4]);
});

test("an upload's message may be 256 KiB", async () => {
  const api = await gateway();
  async function sendChunk(bytes) {
    const { socket, next } = await api.socket('t');
    const closed = new Promise((resolve) => socket.on('close', resolve));
    await next('ready');
    const message = Buffer.alloc(bytes, '1,a\n');
    message.writeUInt32BE(crc32c(message.subarray(4)));
    socket.send(message);
    const answer = await Promise.race([next('ack'), closed]);
    socket.close();
    await closed;
    return answer;
  }
  expect(await sendChunk(256 * 1024)).toMatchObject({ type: 'ack', messages: 1 });
  const MESSAGE_TOO_BIG = 1009;
  expect(await sendChunk(256 * 1024 + 1)).toBe(MESSAGE_TOO_BIG);
});
