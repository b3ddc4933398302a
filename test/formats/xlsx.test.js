import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { convert, crc32c, importFile, inspect } from '../../src/index.ts';
import { failure, inChunks, textOf } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';
import { raw, sheet, shown, typesOf, workbook, workbookParts, zip } from '../support/formats.js';

const pg = useDatabase();
const codes = ({ warnings }) => warnings.map(({ code }) => code);
const stored = () => pg.rows('SELECT * FROM t');
const day = (serial) => shown(serial, 'yyyy-mm-dd');
const asCsv = (bytes, from = {}) =>
  textOf(convert(bytes, { from: { format: 'xlsx', ...from }, to: { format: 'csv', header: true } }));

async function load(columns, bytes, options) {
  if (columns) await pg.sql(`CREATE TABLE t (${columns})`);
  return importFile(pg.db, 't', new Blob([bytes]), { create: !columns, ...options });
}

describe('cells', () => {
  const typed = sheet(
    ['id', 'big', 'price', 'day', 'at', 'clock', 'took', 'zip', 'ok', 'note'],
    [1, 2 ** 40, '1.1000000000000001', 45000, 45000.5, 0.75, 1.5, 501, true, 'a, "b"'].map(
      (value, at) =>
        [
          value,
          value,
          shown(value, 'General'),
          day(value),
          shown(value, 'yyyy-mm-dd hh:mm:ss'),
          shown(value, 'h:mm'),
          shown(value, '[h]:mm'),
          shown(value, '00000'),
        ][at] ?? value,
    ),
    [2, 3, 1e-7, day(1), null, null, shown(0.25, '[h]:mm'), shown(90210, '00000'), false, 1e21],
  );
  const rows = [
    ['1', '1099511627776', '1.1', '2023-03-15', '2023-03-15 12:00:00', '18:00:00', '36:00:00', '00501', 't', 'a, "b"'],
    ['2', '3', '0.0000001', '1900-01-01', null, null, '06:00:00', '90210', 'f', '1000000000000000000000'],
  ];

  test.each([
    ['a Blob', () => new Blob([typed])],
    ['a stream', () => inChunks(typed, 7)],
    ['gzip', () => gzipSync(typed)],
    ['a zip', () => zip({ 'book.xlsx': typed })],
  ])('get their types and values, from %s', async (_, source) => {
    await importFile(pg.db, 't', source(), { create: true });
    expect(await typesOf(pg)).toEqual([
      'integer',
      'bigint',
      'numeric',
      'date',
      'timestamp without time zone',
      'time without time zone',
      'interval',
      'text',
      'boolean',
      'text',
    ]);
    expect(await stored()).toEqual(rows);
  });

  test('the result describes the whole file, though it is read by ranges', async () => {
    const padded = zip({
      ...workbookParts({ A: [['n'], [1]] }),
      'xl/media/a.bin': crypto.getRandomValues(new Uint8Array(60000)),
    });
    expect(await load('n int', padded)).toMatchObject({ loaded: 1, bytes: padded.length, crc32c: crc32c(padded) });
  });

  test('the 1904 system, and zip64', async () => {
    expect(await asCsv(workbook({ A: [['day'], [day(0)], [day(45000)]] }, { from1904: true, zip64: true }))).toBe(
      'day\n1904-01-01\n2027-03-16\n',
    );
  });

  test('strings of every sort, prefixes, and cells with no reference', async () => {
    const text = (inner) => `<x:c t="inlineStr"><x:is>${inner}</x:is></x:c>`;
    const xml = `<?xml version="1.0"?><x:worksheet xmlns:x="y"><x:sheetData>
      <x:row>${text('<x:t>a</x:t>')}${text('<x:t>b</x:t>')}</x:row>
      <x:row>${text('<x:r><x:t>ri</x:t></x:r><x:r><x:rPr/><x:t>ch</x:t></x:r><x:rPh><x:t>no</x:t></x:rPh>')}<x:c><x:f>1+1</x:f><x:v>2</x:v></x:c></x:row>
      <x:row>${text('<x:t>x_x000D_&#10;&amp;<![CDATA[<]]></x:t>')}<x:c t='n'><x:v>3</x:v></x:c></x:row>
    </x:sheetData></x:worksheet>`;
    expect(await asCsv(workbook({ A: xml }))).toBe('a,b\nrich,2\n"x\r\n&<",3\n');
  });

  const errorCells = sheet(
    ['id', 'n'],
    [1, raw(' t="e"><v>#DIV/0!</v>')],
    [2, 'fine'],
    [3, raw(' t="e"><v>#N/A</v>')],
    [4, raw('><f>A1</f>')],
    [5, raw('><f>A1-A1</f><v>0</v>')],
  );

  test('an error and a formula with no saved value are bad cells', async () => {
    const rejects = [];
    const result = await load('id int, n text', errorCells, {
      onError: 'reject',
      onReject: (one) => rejects.push(one),
    });
    expect(await stored()).toEqual([
      ['2', 'fine'],
      ['5', '0'],
    ]);
    expect(rejects).toMatchObject([
      { line: 2, column: 'n', code: 'ERROR_CELLS', value: '#DIV/0!', text: '1,#DIV/0!' },
      { line: 4, column: 'n', code: 'ERROR_CELLS' },
      { line: 5, column: 'n', code: 'UNSAVED_FORMULAS' },
    ]);
    expect(result.warnings).toEqual([]);
  });

  const withArray = (first, rest, calculation) => {
    const anchor = raw(`><f t="array" ref="B2:C3">A2:A3*2</f><v>${first}</v>`);
    const parts = workbookParts({
      A: [
        ['id', 'm', 'n', 'own'],
        [1, anchor, rest, 0],
        [2, rest, rest, 0],
        [3, 0, 0, 0],
      ],
    });
    return zip({ ...parts, 'xl/workbook.xml': parts['xl/workbook.xml'].replace('</workbook>', `${calculation}$&`) });
  };

  test.each([
    ['zeros, as XlsxWriter writes', '0', 0],
    ['no cells, as openpyxl writes', '', null],
  ])('so is all of an array formula that has %s', async (_, first, rest) => {
    const [bytes, rejects] = [withArray(first, rest, '<calcPr fullCalcOnLoad="1"/>'), []];
    const onReject = ({ line, column, code }) => rejects.push(`${line} ${column} ${code}`);
    await load('id int, n int, own int', bytes, { columns: { m: null }, onError: 'reject', onReject });
    expect(rejects).toEqual(['2 n UNSAVED_FORMULAS', '3 n UNSAVED_FORMULAS']);
    expect(await stored()).toEqual([['3', '0', '0']]);
  });

  test('a calculated array formula has 15 digits in each cell', async () => {
    expect(await asCsv(withArray('0', 0.1 + 0.2, ''))).toBe('id,m,n,own\n1,0,0.3,0\n2,0.3,0.3,0\n3,0,0,0\n');
  });

  test('inspect shows their rows, and lists those of the columns that are loaded', async () => {
    const target = [
      { name: 'id', type: 'integer' },
      { name: 'n', type: 'text' },
    ];
    const { preview, problems } = await inspect(errorCells, { target });
    expect([preview.length, problems.map(({ line }) => line)]).toEqual([5, [2, 4, 5]]);
    expect((await inspect(errorCells, { target, columns: ['id', null] })).problems).toEqual([]);
  });

  test('under create too', async () => {
    const rejects = [];
    await load(undefined, errorCells, { onError: 'reject', onReject: ({ line }) => rejects.push(line) });
    expect([rejects, (await stored()).length]).toEqual([[2, 4, 5], 2]);
  });

  test.each([
    [{ columns: ['id', null] }, [null, null, null, null, null]],
    [
      { dialect: { values: { n: { '#DIV/0!': 'x', '#N/A': null, '#UNSAVED!': null } } } },
      ['x', 'fine', null, null, '0'],
    ],
  ])('but not with %j', async (options, cells) => {
    await load('id int, n text', errorCells, options);
    expect((await stored()).map(([, n]) => n)).toEqual(cells);
  });

  test("a formula's result has 15 digits, and any other number keeps all of its own", async () => {
    const results = ['22.884999999999998', '0.99999999999999989', '-110.00000000000001', '1.2345678901234567E-5'];
    const book = sheet(['n'], ...results.map((value) => [raw(`><f>A1</f><v>${value}</v>`)]), [0.1 + 0.2]);
    expect(await asCsv(book)).toBe('n\n22.885\n1\n-110\n0.0000123456789012346\n0.30000000000000004\n');
  });

  test.each([
    [420, '"AB-"0000', 'AB-0420'],
    [420, 'AB-0000', 'AB-0420'],
    [123456, '000-000', '123-456'],
    [639980001, '0#" "##" "##" "##" "##', '06 39 98 00 01'],
    [1.1, '0.00', '1.10'],
    [1.234, '0.00', '1.234'],
    [1234.5, '#,##0.00 USD', '1234.5'],
    [2.5, '"$"0.00', '2.5'],
    [2.5, '0.0 m', '2.5 m'],
    [0.5, '0.00%', '0.5'],
    [7, 'Standard', '7'],
  ])('%d with the format %s is %s as text, and itself as a number', async (number, format, text) => {
    await load('code text, n numeric', sheet(['code', 'n'], [shown(number, format), shown(number, format)]));
    expect(await stored()).toEqual([[text, String(number)]]);
  });

  test('formats of dates, times and codes, under create', async () => {
    const cells = [shown(45000, 'd.m.yyyy "г."'), shown(45000, '[$-F800]dddd, mmmm dd, yyyy'), shown(0.5, 'mm:ss.0')];
    await load(undefined, sheet(['a', 'b', 'c', 'd', 'e'], [...cells, shown(123456, '000-000'), shown(1.1, '0.00')]));
    expect(await stored()).toEqual([['2023-03-15', '2023-03-15', '12:00:00', '123-456', '1.1']]);
  });

  test('a time past midnight is what the clock shows, or all its hours', async () => {
    await load('a time, b interval', sheet(['a', 'b'], [shown(1.0625, 'h:mm'), shown(1.0625, 'h:mm')]));
    expect(await stored()).toEqual([['01:30:00', '25:30:00']]);
  });
});

describe('merged cells and hidden rows', () => {
  function changed(rows, change) {
    const parts = workbookParts({ A: rows });
    return zip({ ...parts, 'xl/sheet0.xml': change(parts['xl/sheet0.xml']) });
  }
  const merged = (rows, ranges) => {
    const list = ranges.map((ref) => `<mergeCell ref="${ref}"/>`).join('');
    return changed(rows, (xml) => xml.replace('</sheetData>', `$&<mergeCells>${list}</mergeCells>`));
  };

  test('a range fills its first column, but no blank row, and titles and headings stay as they are', async () => {
    const rows = [
      ['Report'],
      [],
      ['Region', 'Sales', null],
      [null, 'Q1', 'Q2'],
      ['N', 1, 2],
      [null, 3, null],
      [],
      [null, 5, 6],
      [null, 7, 8],
      ['S', 9, null],
      ['E', null, null],
    ];
    expect(await asCsv(merged(rows, ['B10:C11', 'A1:C2', 'C5:C6', 'A3:A4', 'B3:C3', 'A5:A8']))).toBe(
      'Region,Sales Q1,Sales Q2\nN,1,2\nN,3,2\nN,5,6\n,7,8\nS,9,\nE,9,\n',
    );
  });

  test('ranges are filled across batches', async () => {
    const rows = Array.from({ length: 30000 }, (_, at) => [at % 3 ? null : at, at]);
    const ranges = rows.flatMap((_, at) => (at % 3 ? [] : `A${at + 2}:A${at + 4}`)).reverse();
    await load('first int, n int', merged([['first', 'n'], ...rows], ranges));
    expect(await pg.rows('SELECT count(*) FROM t WHERE first = n - n % 3')).toEqual([['30000']]);
  });

  test('hidden rows load, with a warning', async () => {
    const hide = (xml) => xml.replace('r="2"', '$& hidden="false"').replace('r="3"', '$& ht="9" hidden="1"');
    expect(await load('n int', changed([['n'], [1], [2], [3]], hide))).toMatchObject({
      loaded: 3,
      warnings: [{ code: 'HIDDEN_ROWS', line: 3, count: 1 }],
    });
  });
});

describe('a typed cell is exact, and text is read in its own style', () => {
  const mixed = sheet(['id', 'n', 'day'], [1, 1.234, day(45019)], [2, '2,5', '25/12/2023'], [3, '1.234', '03/04/2023']);
  const rows = [
    ['1', '1.234', '2023-04-03'],
    ['2', '2.5', '2023-12-25'],
    ['3', '1234', '2023-04-03'],
  ];

  test('in a table that exists', async () => {
    await load('id int, n numeric, day date', mixed);
    expect(await stored()).toEqual(rows);
  });

  test('in a new table', async () => {
    await load(undefined, mixed, { dialect: { decimal: ',' } });
    expect(await stored()).toEqual(rows);
  });

  test('typed cells settle no question, and far text does', async () => {
    const many = Array.from({ length: 30000 }, (_, at) => [at, 0.5]);
    await pg.sql('CREATE TABLE t (id int, n numeric)');
    const start = [['id', 'n'], ...many, [-1, '1,234'], ...many];
    expect(await failure(importFile(pg.db, 't', sheet(...start)))).toMatchObject({
      code: 'AMBIGUOUS_FILE',
      line: 30002,
    });
    await importFile(pg.db, 't', sheet(...start, [-2, '7,5']));
    expect(await pg.rows('SELECT sum(n), count(*) FROM t')).toEqual([['30008.734', '60002']]);
  });
});

describe('the table in a sheet', () => {
  test('titles, blank rows and totals, away from column A', async () => {
    const book = sheet(
      ['Stock report'],
      [],
      [null, null, 'item', 'count'],
      [null, null, 'nut', 2],
      [],
      [null, null, 'bolt', 3],
      [null, null, 'Total', 5],
    );
    await expect(load('item text, count int', book)).rejects.toMatchObject({ code: 'AMBIGUOUS_FILE', line: 7 });
    expect((await inspect(book)).questions).toMatchObject([{ option: 'skipFooter', choices: [1, 0] }]);
    const result = await importFile(pg.db, 't', book, { dialect: { skipFooter: 1 } });
    expect(codes(result)).toEqual(['TITLE_DROPPED', 'BLANK_ROWS_DROPPED']);
    expect(await asCsv(book, { skipFooter: 1 })).toBe('item,count\nnut,2\nbolt,3\n');
  });

  test("a table's declared totals row, whatever it holds", async () => {
    const book = zip({
      ...workbookParts({
        Sheet1: [
          ['item', 'price'],
          ['nut', 2],
          ['bolt', 8],
          ['Mean', 5],
        ],
      }),
      'xl/_rels/sheet0.xml.rels':
        '<Relationships><Relationship Id="t" Type="http://x/table" Target="t.xml"/></Relationships>',
      'xl/t.xml': '<table ref="A1:B4" totalsRowCount="1"/>',
    });
    await expect(asCsv(book)).rejects.toMatchObject({ code: 'AMBIGUOUS_FILE', line: 4 });
    expect(await asCsv(book, { skipFooter: 0 })).toBe('item,price\nnut,2\nbolt,8\nMean,5\n');
  });

  test('merged headings are joined', async () => {
    const book = sheet(['Region', 'Sales', null], [null, 'Q1', 'Q2'], ['N', 1, 2], ['S', 3, 4], ['E', 5, 6]);
    expect(await asCsv(book)).toBe('Region,Sales Q1,Sales Q2\nN,1,2\nS,3,4\nE,5,6\n');
  });

  test('with no header, a first column that is empty keeps its place', async () => {
    await load('a int, b int, c int', sheet([null, 1, 2], [null, 3, 4]));
    expect(await stored()).toEqual([
      [null, '1', '2'],
      [null, '3', '4'],
    ]);
  });

  test('a value beside the table is a bad row that names its cell', async () => {
    const error = await failure(load('a int, b int', sheet(['a', 'b'], [1, 2], [3, 4, null, 'check'], [5, 6], [7, 8])));
    expect(error).toMatchObject({ code: '22P04', line: 3, message: expect.stringContaining('D3') });
  });

  test('upserts, transforms and rejects name the row of the sheet', async () => {
    await pg.sql(
      "CREATE TABLE t (id int PRIMARY KEY, name text CHECK (name <> 'BAD')); INSERT INTO t VALUES (1, 'old')",
    );
    const rejects = [];
    const options = {
      onConflict: { keys: ['id'], action: 'update' },
      transform: { name: (text) => text.toUpperCase() },
      onError: 'reject',
    };
    const result = await importFile(
      pg.db,
      't',
      sheet(['Title'], [], ['ID', 'Name'], [1, 'new'], [2, 'bad'], [3, 'x']),
      { ...options, onReject: (one) => rejects.push(one) },
    );
    expect(result).toMatchObject({ loaded: 2, updated: 1 });
    expect(rejects).toMatchObject([{ line: 5, code: '23514', text: '2,bad' }]);
  });
});

describe('sheets', () => {
  const book = workbook({ Empty: [], 'Secret!': [['s'], [0]], Jan: [['n'], [1]], 'Feb 2024': [['n'], [2]] });

  test('several with data are a question', async () => {
    expect(await failure(load('n int', book))).toMatchObject({
      code: 'AMBIGUOUS_FILE',
      message: expect.stringContaining("set sheet to 'Jan' or 'Feb 2024'"),
    });
    const { questions, dialect, preview } = await inspect(book);
    expect(questions).toEqual([{ option: 'sheet', choices: ['Jan', 'Feb 2024'], example: 'Jan' }]);
    expect([dialect.sheet, preview]).toEqual([undefined, [['1']]]);
  });

  test.each([
    ['Feb 2024', 'n\n2\n'],
    ['jan', 'n\n1\n'],
    [4, 'n\n2\n'],
    ['2', 's\n0\n'],
    [1, ''],
  ])('sheet %j', async (name, csv) => {
    expect(await asCsv(book, { sheet: name })).toBe(csv);
  });

  test('one that is not there', async () => {
    expect(await failure(asCsv(book, { sheet: 'Mar' }))).toMatchObject({
      code: 'INVALID_OPTION',
      hint: expect.stringContaining('"Jan"'),
    });
  });

  test("inspect's dialect can be passed back in", async () => {
    const one = workbook({ Empty: [], Data: [['Report'], [], ['n', 'day'], [1, day(45000)], [2, day(45001)]] });
    const { dialect, columns } = await inspect(inChunks(one, 100));
    expect(dialect).toEqual({ format: 'xlsx', sheet: 'Data', header: true, skipLines: 2 });
    expect(columns).toEqual([
      { name: 'n', type: 'integer' },
      { name: 'day', type: 'date' },
    ]);
    expect(await asCsv(one, dialect)).toBe('n,day\n1,2023-03-15\n2,2023-03-16\n');
  });
});

describe('bad input', () => {
  const parts = workbookParts({ A: [['n'], ...Array.from({ length: 300 }, (_, at) => [at])] });
  const whole = zip(parts);
  const withSheet = (xml) => zip({ ...parts, 'xl/sheet0.xml': xml });

  test('cut anywhere, or with any byte changed, it is an error or the same rows', async () => {
    const csv = await asCsv(whole);
    for (let at = 4; at < whole.length; at += 13) {
      expect((await failure(asCsv(whole.subarray(0, at)))).code).toBe('DAMAGED_FILE');
      const changed = Buffer.from(whole);
      changed[at] ^= 0x10;
      const outcome = await asCsv(changed).catch((error) => error);
      if (outcome !== csv) expect(outcome.name, `byte ${at}: ${outcome}`).toBe('CopyError');
    }
  });

  test.each([
    [
      'XML that stops between rows',
      withSheet(parts['xl/sheet0.xml'].split('<row r="9"')[0]),
      'DAMAGED_FILE',
      /ends too soon/,
    ],
    ['entities', withSheet('<!DOCTYPE a [<!ENTITY b "c">]><worksheet/>'), 'UNSUPPORTED_FILE', /never expanded/],
    [
      'a string that is not there',
      withSheet('<worksheet><sheetData><row><c t="s"><v>99</v></c></row></sheetData></worksheet>'),
      'DAMAGED_FILE',
      /line 1/,
    ],
    [
      'a part that states gigabytes',
      zip(parts, { change: (entry) => (/sheet0/.test(entry.name) ? { ...entry, size: 4e9 } : entry) }),
      'DAMAGED_FILE',
      /unpacked/,
    ],
    [
      'a part larger than it says',
      zip(parts, { change: (entry) => (/sheet0/.test(entry.name) ? { ...entry, size: 100 } : entry) }),
      'DAMAGED_FILE',
      /unpacked/,
    ],
    [
      'a Word document',
      zip({
        '[Content_Types].xml': '',
        '_rels/.rels': '<a><Relationship Type="x/officeDocument" Target="word/document.xml"/></a>',
      }),
      'UNSUPPORTED_FILE',
      /Word/,
    ],
    [
      'an .ods',
      Buffer.from('PK\x03\x04....mimetypeapplication/vnd.oasis.opendocument.spreadsheet', 'latin1'),
      'NOT_CSV',
      /\.ods.*save it as \.xlsx/s,
    ],
    ['an .xls', Buffer.from('d0cf11e0a1b11ae1', 'hex'), 'NOT_CSV', /\.xls\).*save it as \.xlsx/s],
    [
      'a password',
      Buffer.concat([Buffer.from('d0cf11e0a1b11ae1', 'hex'), Buffer.from('EncryptedPackage', 'utf16le')]),
      'NOT_CSV',
      /with no password/,
    ],
  ])('%s', async (_, bytes, code, words) => {
    const error = await failure(load('n int', bytes));
    expect([error.code, `${error.message} ${error.hint}`]).toEqual([code, expect.stringMatching(words)]);
    expect(await stored()).toEqual([]);
  });

  test('a source that fails, and an abort, are not damage', async () => {
    const blob = new Blob([whole]);
    let calls = 0;
    const failing = {
      size: blob.size,
      arrayBuffer() {},
      slice: (...range) =>
        ++calls > 3 ? { arrayBuffer: () => Promise.reject(new Error('gone')) } : blob.slice(...range),
    };
    expect(await failure(inspect(failing))).toMatchObject({ code: 'SOURCE_FAILED' });
    const [stop, reason] = [new AbortController(), new Error('enough')];
    calls = 0;
    const stalling = {
      ...failing,
      slice: (...range) =>
        ++calls > 3 ? { arrayBuffer: () => new Promise(() => stop.abort(reason)) } : blob.slice(...range),
    };
    expect(await failure(inspect(stalling, { signal: stop.signal }))).toBe(reason);
  });
});
