// The core traps, or runs out of memory, under calls that are open.
import { setFlagsFromString } from 'node:v8';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { core } from '../../src/core/instance.ts';
import {
  convert,
  coreStats,
  exportFile,
  exportRows,
  format,
  importFile,
  importRows,
  parse,
  parseSync,
} from '../../src/index.ts';
import { bytesOf, failure } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();
const PAGES = { usual: 65_536, scarce: 256 };
const CSV = { format: 'csv' };

/** Reads past the end of the core's memory. */
const trap = () => failure(() => core().call.crc32c(2 ** 31, 16, 0));

/** V8 refuses to grow the memory of the next instance past 16 MiB. */
async function makeMemoryScarce() {
  setFlagsFromString(`--wasm-max-mem-pages=${PAGES.scarce}`);
  onTestFinished(() => setFlagsFromString(`--wasm-max-mem-pages=${PAGES.usual}`));
  await trap();
}

const hugeRow = () => Buffer.alloc(20 * 1024 * 1024, 'a');

const CALAMITIES = {
  'a trap': { strike: trap, message: /core stopped.*out of bounds/ },
  'a failed allocation': {
    prepare: makeMemoryScarce,
    strike: () => failure(() => parseSync(hugeRow(), CSV)),
    message: /ran out of memory/,
  },
};

beforeEach(() => pg.sql('CREATE TABLE t (id int, v text)'));

async function expectRecovery() {
  expect(await pg.value('SELECT count(*) FROM t')).toBe('0');
  expect(await importFile(pg.db, 't', Buffer.from('id,v\n1,a\n'))).toMatchObject({ loaded: 1 });
  expect(await exportRows(pg.db, { table: 't' }).toArray()).toEqual([[1, 'a']]);
}

describe.each(Object.entries(CALAMITIES))('%s', (_, { prepare, strike, message }) => {
  const FAILED = { code: 'CORE_FAILED', message: expect.stringMatching(message) };
  beforeEach(() => prepare?.());

  // Long enough that an import has begun to send rows when it happens.
  async function* interrupted(item, count) {
    for (let i = 0; i < 2 * count; i++) {
      if (i === count) expect(await strike()).toMatchObject(FAILED);
      yield item;
    }
  }
  const bytes = () => interrupted(Buffer.from('1,abcdefgh\n'.repeat(10_000)), 5);
  const rows = () => interrupted([1, 'abcdefgh'], 50_000);
  const many = { query: "SELECT n, repeat('a', 100) FROM generate_series(1, 300000) n" };

  async function readInterrupted(stream) {
    let _struck;
    for await (const _ of stream) _struck ??= await strike();
  }

  test.each(
    Object.entries({
      parse: () => parse(bytes(), CSV).toArray(),
      format: () => bytesOf(format(rows(), CSV)),
      convert: () => bytesOf(convert(bytes(), { from: 'auto', to: { format: 'text' } })),
      importFile: () => importFile(pg.db, 't', bytes()),
      'importFile, which does not take it for a bad row': () => importFile(pg.db, 't', bytes(), { onError: 'reject' }),
      importRows: () => importRows(pg.db, 't', rows()),
      exportRows: () => readInterrupted(exportRows(pg.db, many)),
      exportFile: () => readInterrupted(exportFile(pg.db, many, { ...CSV, wire: 'binary' })),
    }),
  )('fails an open %s, and the next call works', async (_, call) => {
    expect(await failure(call)).toMatchObject(FAILED);
    await expectRecovery();
  });
});

test.each(
  Object.entries({
    importFile: () => importFile(pg.db, 't', [Buffer.from('1,a\n'.repeat(50_000)), Buffer.from('2,'), hugeRow()]),
    importRows: () => importRows(pg.db, 't', [[1, hugeRow().toString()]], { onError: 'reject' }),
    exportRows: () => exportRows(pg.db, { query: "SELECT repeat('a', 20000000)" }).toArray(),
  }),
)('%s fails if its own row exhausts the memory, which is then given back', async (_, call) => {
  await makeMemoryScarce();
  expect(await failure(call)).toMatchObject({ code: 'CORE_FAILED', hint: expect.stringContaining('maxRowBytes') });
  expect(coreStats().memoryBytes).toBeLessThan(4 * 1024 * 1024);
  await expectRecovery();
});
