// What the widget stores in a browser. A stored version must stay readable, so its example below never changes.
import { afterEach, expect, test, vi } from 'vitest';
import { MatchMemory } from '../../src/widget/memory.ts';

const VERSION_1 =
  '{"version":1,"matches":[{"gateway":"/api","table":"products","headings":["Code","Cost","Note"],"columns":["sku","price",null]}]}';
const VERSION_2 =
  '{"version":2,"matches":[{"gateway":"/api","table":"products","checksum":714237966,"columns":["sku","price",null]}]}';
const PLACE = { gateway: '/api', table: 'products', headings: ['Code', 'Cost', 'Note'] };
const COLUMNS = ['sku', 'price', null];

function storageWith(text) {
  const items = new Map([['pg-copy-upload', text]]);
  vi.stubGlobal('localStorage', { getItem: (key) => items.get(key) ?? null, setItem: items.set.bind(items) });
  return () => items.get('pg-copy-upload');
}

afterEach(() => vi.unstubAllGlobals());

test.each([VERSION_1, VERSION_2])('%s is read, for its own table and headings alone, and leaves version 2', (text) => {
  const stored = storageWith(text);
  const places = [PLACE, { ...PLACE, table: 'orders' }, { ...PLACE, headings: ['Code', 'Note', 'Cost'] }];
  expect(places.map((place) => new MatchMemory().recall(place))).toEqual([COLUMNS, undefined, undefined]);
  expect(stored()).toBe(VERSION_2);
});

test('a later version is neither read nor overwritten', () => {
  const later = VERSION_2.replace('2', '3');
  const [stored, memory] = [storageWith(later), new MatchMemory()];
  expect(memory.recall(PLACE)).toBe(undefined);
  memory.keep(PLACE, COLUMNS);
  expect([memory.recall(PLACE), stored()]).toEqual([COLUMNS, later]);
});

test.each(['{', 'null', '{"version":1}', '{"version":1,"matches":[null,{"headings":["a"]}]}'])(
  'the damaged %s is replaced',
  (text) => {
    const stored = storageWith(text);
    new MatchMemory().keep(PLACE, COLUMNS);
    expect(stored()).toBe(VERSION_2);
  },
);

test('without storage it remembers while the page lasts, and it keeps the latest 50', () => {
  const memory = new MatchMemory();
  for (let table = 0; table <= 50; table++) memory.keep({ ...PLACE, table }, COLUMNS);
  expect([0, 1, 50].map((table) => memory.recall({ ...PLACE, table }))).toEqual([undefined, COLUMNS, COLUMNS]);
});
