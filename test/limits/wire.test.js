// The limits of docs/limits.md on the protocol.
import { expect, test } from 'vitest';
import { MessageReader } from '../../src/wire/messages.ts';
import { failure } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();

function readHeader(length, authenticated) {
  const header = Buffer.from('N....');
  header.writeInt32BE(length, 1);
  return [...Object.assign(new MessageReader(), { authenticated }).read(header)];
}

test.each([
  ['64 KiB before login', 64 * 1024, 64 * 1024 + 1, false],
  ['1 GiB after it', 2 ** 30, 2 ** 30 + 2 ** 20, true],
])("a server's message may be %s, and a longer one is refused by its header", async (_, most, more, authenticated) => {
  expect(readHeader(most, authenticated)).toEqual([]);
  const { code, message } = await failure(() => readHeader(more, authenticated));
  expect([code, message]).toEqual(['08P01', expect.stringContaining('length')]);
});

test('a statement may have 65,535 parameters', async () => {
  const count = (length) =>
    pg.value(`SELECT cardinality(ARRAY[${Array.from({ length }, (_, i) => `$${i + 1}`)}])`, Array(length).fill('a'));
  expect(await count(65_535)).toBe('65535');
  expect(await failure(count(65_536))).toMatchObject({ code: '54000', message: expect.stringContaining('65535') });
});
