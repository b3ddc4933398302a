// Writes a workbook as its rows come: the sheets first, and then the parts that list them. Every string
// is inline, as a table of shared ones would have to be held to the end.
import { configure, ZipWriter } from '@zip.js/zip.js/lib/zip-core-custom.js';
import { loadCompressionStream } from '#deflate';
import { ignore } from '../../base/async.js';
import { concatBytes, encodeText } from '../../base/bytes.js';
import { quoted } from '../../base/error.js';
import type { Bytes } from '../../core/slice.js';
import { overLimit } from '../../input/file-errors.js';
import type { Column } from '../../schema/columns.js';
import { TextRows } from '../text-rows.js';
import type { WriterOptions, WrittenColumn } from '../written-columns.js';
import { APP_NAME } from './parts.js';
import { columnLetters } from './scanner.js';

const SHEET_LINES = 1_048_576;
/** A larger part needs zip64, which Excel reads only in one rare layout. */
const MAX_SHEET_BYTES = 2 ** 31;
const MAX_FILE_BYTES = 2 ** 32 - 2 ** 24;

const DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const SCHEMAS = 'http://schemas.openxmlformats.org';
const MAIN = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;

const FORMATS = [
  'yyyy\\-mm\\-dd',
  'hh:mm:ss',
  'hh:mm:ss.000',
  'yyyy\\-mm\\-dd\\ hh:mm:ss',
  'yyyy\\-mm\\-dd\\ hh:mm:ss.000',
];
const FIRST_FORMAT_ID = 164;
const TEXT_FORMAT_ID = 49;

const list = (tag: string, items: string[]) => `<${tag} count="${items.length}">${items.join('')}</${tag}>`;
const font = (weight: string) => `<font>${weight}<sz val="11"/><name val="Calibri"/></font>`;
const style = (format: number, fontId = 0) =>
  `<xf numFmtId="${format}" fontId="${fontId}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>`;

/** The cells' styles are in the order of wasm/formats/sheet_rows.c. */
const styles = (plainFormat: number) =>
  [
    `<styleSheet ${MAIN}>`,
    list(
      'numFmts',
      FORMATS.map((code, index) => `<numFmt numFmtId="${FIRST_FORMAT_ID + index}" formatCode="${code}"/>`),
    ),
    list('fonts', [font(''), font('<b/>')]),
    list(
      'fills',
      ['none', 'gray125'].map((pattern) => `<fill><patternFill patternType="${pattern}"/></fill>`),
    ),
    list('borders', ['<border><left/><right/><top/><bottom/><diagonal/></border>']),
    list('cellStyleXfs', ['<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>']),
    list('cellXfs', [
      style(plainFormat),
      style(0, 1),
      style(1),
      ...FORMATS.map((_, index) => style(FIRST_FORMAT_ID + index)),
    ]),
    list('cellStyles', ['<cellStyle name="Normal" xfId="0" builtinId="0"/>']),
    '</styleSheet>',
  ].join('');

function relations(targets: [type: string, target: string][]): string {
  const each = targets.map(
    ([type, target], index) => `<Relationship Id="rId${index + 1}" Type="${RELATIONS}/${type}" Target="${target}"/>`,
  );
  return `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${each.join('')}</Relationships>`;
}

function otherParts(sheetCount: number, plainFormat: number): Record<string, string> {
  const numbers = Array.from({ length: sheetCount }, (_, index) => index + 1);
  const typed = (part: string, type: string) =>
    `<Override PartName="/xl/${part}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${type}+xml"/>`;
  const sheets = numbers.map((n) => `<sheet name="Sheet${n}" sheetId="${n}" r:id="rId${n}"/>`);
  return {
    '[Content_Types].xml': [
      `<Types xmlns="${SCHEMAS}/package/2006/content-types">`,
      '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>',
      '<Default Extension="xml" ContentType="application/xml"/>',
      typed('workbook', 'sheet.main'),
      typed('styles', 'styles'),
      ...numbers.map((n) => typed(`worksheets/sheet${n}`, 'worksheet')),
      '</Types>',
    ].join(''),
    '_rels/.rels': relations([['officeDocument', 'xl/workbook.xml']]),
    'xl/workbook.xml': `<workbook ${MAIN} xmlns:r="${RELATIONS}"><fileVersion appName="${APP_NAME}"/><bookViews><workbookView/></bookViews><sheets>${sheets.join('')}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': relations([
      ...numbers.map((n): [string, string] => ['worksheet', `worksheets/sheet${n}.xml`]),
      ['styles', 'styles.xml'],
    ]),
    'xl/styles.xml': styles(plainFormat),
  };
}

/** In characters. A date in too narrow a column shows as ####. */
function widthOf({ name, type: { kind } }: Column): number {
  const values =
    kind === 'uuid' ? 36 : kind.startsWith('timestamp') ? 23 : kind === 'text' || kind === 'int8' ? 18 : 12;
  return Math.min(Math.max(values, name.length), 60) + 2;
}

function sheetOpening(columns: readonly Column[]): string {
  const frozen = '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>';
  const widths = columns.map(
    (column, index) => `<col min="${index + 1}" max="${index + 1}" width="${widthOf(column)}" customWidth="1"/>`,
  );
  const views = `<sheetViews><sheetView workbookViewId="0">${frozen}</sheetView></sheetViews>`;
  return `${DECLARATION}<worksheet ${MAIN}>${views}${widths.length ? `<cols>${widths.join('')}</cols>` : ''}<sheetData>`;
}

/** Cuts the rows into sheets, each under the same header. */
class Sheets {
  readonly #rows: TextRows;
  readonly #opening: Uint8Array;
  /** The next sheet's first row. There is no sheet without one, but for the first. */
  first: Uint8Array | undefined;

  constructor(columns: readonly Column[], rows: TextRows) {
    this.#rows = rows;
    const headings = columns.map((_, index) => rows.heading(index));
    this.#opening = concatBytes([encodeText(`${sheetOpening(columns)}<row r="1">`), ...headings, encodeText('</row>')]);
  }

  async findFirst(): Promise<void> {
    this.first = (await this.#rows.next(1, 2))?.bytes;
  }

  async *sheet(): AsyncGenerator<Uint8Array, void> {
    yield this.#opening.slice();
    if (this.first) yield this.first;
    for (let line = 3, bytes = 0; line <= SHEET_LINES && bytes < MAX_SHEET_BYTES; ) {
      const next = await this.#rows.next(SHEET_LINES + 1 - line, line);
      if (!next) break;
      line += next.count;
      bytes += next.bytes.length;
      yield next.bytes;
    }
    yield encodeText('</sheetData></worksheet>');
    await this.findFirst();
  }
}

function streamOf(chunks: AsyncIterator<Uint8Array> | Iterator<Uint8Array>): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
  });
}

async function fill(zip: ZipWriter<unknown>, sheets: Sheets, plainFormat: number): Promise<void> {
  let count = 0;
  do await zip.add(`xl/worksheets/sheet${++count}.xml`, streamOf(sheets.sheet()));
  while (sheets.first);
  for (const [name, xml] of Object.entries(otherParts(count, plainFormat)))
    await zip.add(name, streamOf([encodeText(DECLARATION + xml)].values()));
  await zip.close();
}

export async function* writeXlsx(
  columns: readonly WrittenColumn[],
  chunks: AsyncIterable<Bytes>,
  { warnings, zone, allText }: WriterOptions,
): AsyncGenerator<Uint8Array, void> {
  const labels = columns.map((_, index) => `<c r="${columnLetters(index)}`);
  const rows = new TextRows('sheet', columns, labels, chunks);
  if (zone) rows.setZone(zone);
  let output: ReadableStreamDefaultReader<Uint8Array> | undefined;
  try {
    const sheets = new Sheets(columns, rows);
    // Before any output, so that a refused export has no first bytes.
    await sheets.findFirst();
    let fail: (error: unknown) => void = ignore;
    const pipe = new TransformStream<Uint8Array, Uint8Array>({
      start(controller) {
        fail = (error) => controller.error(error);
      },
    });
    output = pipe.readable.getReader();
    // Our copy of zip.js is bundled, so this reaches no other user of it.
    configure({ CompressionStream: (await loadCompressionStream()) as never });
    // With a fixed date, the same rows give the same bytes.
    const options = { zip64: false, useWebWorkers: false, extendedTimestamp: false, lastModDate: new Date(1980, 0, 1) };
    fill(new ZipWriter(pipe.writable, options), sheets, allText ? TEXT_FORMAT_ID : 0).catch(fail);
    for (let next = await output.read(), size = 0; !next.done; next = await output.read()) {
      size += next.value.length;
      if (size > MAX_FILE_BYTES) throw overLimit('the workbook is over the limit of 4 GiB', 'Choose Parquet or CSV.');
      yield next.value;
    }
    const { column, ...where } = rows.rounded;
    const message = `times were rounded to the milliseconds that a workbook keeps, first in the column ${quoted(column)}`;
    warnings.add('TIMES_ROUNDED', message, where);
  } finally {
    output?.cancel().catch(ignore);
    await chunks[Symbol.asyncIterator]().return?.();
  }
}
