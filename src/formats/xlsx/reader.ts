// Reads one sheet of a workbook. Text cells are read as a CSV file's are, with their decimal mark and date order
// detected. Cells that are stored as numbers or dates are exact, and play no part in that detection.
import { invalidOption, quoted } from '../../base/error.js';
import { withoutUndefined } from '../../base/objects.js';
import type { Batch } from '../../core/batch.js';
import { CellSource } from '../../core/cells.js';
import type { Input } from '../../input/input.js';
import type { ZipEntry } from '../../input/zip.js';
import type { ColumnStats } from '../../schema/column-stats.js';
import type { Destination } from '../../schema/matcher.js';
import { ambiguous, onlyChoice } from '../../schema/question.js';
import { Styles } from '../../schema/styles.js';
import { type Guess, guessTypes } from '../../schema/type-guess.js';
import { cellOfRecord } from '../copy/records.js';
import { checkOrder } from '../csv/reader.js';
import { isFilled } from '../csv/sniff/sample.js';
import { TableChecker } from '../csv/table-checker.js';
import { type FileDialect, refuseFields } from '../file-dialect.js';
import { cached, type Hints, type OpenFile } from '../format.js';
import { fileOrigins } from '../origins.js';
import { csvRecord, withDecimalCommas } from '../records-as-csv.js';
import { type ScanAhead, StyleResolver } from '../style-resolver.js';
import { type BadRow, fieldsOf, type Part, type Schema, type SchemaField } from '../table.js';
import { badRowOfErrors } from './error-cells.js';
import { findLayout, firstRows, type Scan, type SheetLayout } from './layout.js';
import {
  type CellKind,
  type ColumnUse,
  columnLetters,
  onlyRow,
  type Scanner,
  type SheetRow,
  withoutExactCells,
} from './scanner.js';
import { openWorkbook, type Sheet, type Workbook } from './workbook.js';

const RECORD_SYNTAX = { format: 'csv', delimiter: ',', quote: '"', escape: '"' } as const;

/** Where a column's cells have only these kinds, their text alone would suggest another type, or none. */
const TYPES_BY_KINDS: [kinds: CellKind[], type: string][] = [
  [['int4'], 'integer'],
  [['int4', 'int8'], 'bigint'],
  [['int4', 'int8', 'decimal'], 'numeric'],
  [['time'], 'time without time zone'],
  [['time', 'duration'], 'interval'],
];

function useOf(to: Destination | null): ColumnUse {
  if (!to?.type) return to ? 'untyped' : 'nothing';
  if (!to.spelling) return 'text';
  return to.spelling.kind === 'time' ? 'time' : 'other type';
}

interface ChosenSheet {
  /** Missing while that is a question. */
  name: string | undefined;
  scan: Scan;
  layout: SheetLayout;
  exported: boolean;
  totalsLines: number[];
  list(): Promise<string[]>;
}

class SheetReader implements OpenFile {
  readonly #sheet: ChosenSheet;
  readonly #hints: Hints;
  readonly #scanner: Scanner;
  readonly #cells: CellSource;
  readonly #styles: Styles;
  readonly #resolver: StyleResolver;
  readonly #checker: TableChecker;

  constructor(sheet: ChosenSheet, destinations: readonly (Destination | null)[], hints: Hints) {
    const { area, spacers, spelled } = sheet.layout;
    this.#sheet = sheet;
    this.#hints = hints;
    this.#scanner = sheet.scan(area);
    this.#scanner.loadFor(destinations.map(useOf));
    this.#cells = new CellSource(hints.owner);
    const syntax = { ...RECORD_SYNTAX, maxRowBytes: 2 ** 29 };
    const leftOut = spacers.filter((cell) => !destinations[cell]);
    this.#checker = new TableChecker({ ...sheet, ...sheet.layout, spacers: leftOut, syntax }, hints);
    const styles = new Styles(hints.given, '');
    destinations.forEach((to, cell) => {
      // An export has no cell for NULL, and a type such as tsvector has an empty value.
      if (to) styles.add(cell, to, { hasOwnNull: sheet.exported && to.spelling?.kind === 'other' && !to.type?.known });
    });
    for (const { cells, line } of spelled) styles.observe(styles.columns, (cell) => cells[cell], line);
    styles.settleByOwnValues();
    this.#styles = styles;
    this.#resolver = new StyleResolver({ fields: fieldsOf(destinations) }, styles, this.#lookAhead, hints);
  }

  get names(): readonly string[] {
    return this.#sheet.layout.names;
  }

  get schema(): Schema | undefined {
    return this.names.length > 0 ? this.#resolver.schema : undefined;
  }

  get header(): string {
    return this.#sheet.layout.headerText;
  }

  get dialect(): OpenFile['dialect'] {
    const { given } = this.#hints;
    const { name, layout } = this.#sheet;
    const { shown } = this.#styles;
    return withoutUndefined({
      ...given,
      format: 'xlsx',
      sheet: name,
      header: layout.questions.length > 0 ? undefined : layout.named,
      skipLines: layout.questions[0]?.option === 'skipLines' ? undefined : layout.line - 1,
      decimal: this.#decimal,
      dateOrder: given.dateOrder ?? shown.dateOrder,
    });
  }

  get retryDialect(): FileDialect {
    return withoutUndefined({
      format: 'csv',
      delimiter: ',',
      decimal: this.#decimal,
      dateOrder: this.#styles.used.dateOrder,
    });
  }

  sheets(): Promise<string[]> {
    return this.#sheet.list();
  }

  /** A second scanner reads the sheet again, from its start. */
  readonly #lookAhead: ScanAhead = async (rest, bytes, visit) => {
    const scanner = this.#sheet.scan({ ...this.#sheet.layout.area, firstLine: rest.line(0) });
    const cells = new CellSource(this.#hints.owner);
    try {
      for (let seen = 0; seen < bytes; ) {
        const rows = await scanner.next();
        if (!rows) return true;
        seen += rows.text.length;
        if (!rows.stray) await visit(cells.adopt(withoutExactCells(rows)));
      }
      return false;
    } finally {
      cells.close();
      scanner.close();
    }
  };

  readonly #cellIn = (text: string, cell: number) =>
    cellOfRecord(text, { ...RECORD_SYNTAX, maxRowBytes: 2 ** 29 }, cell);

  /** A row's text must read as the row did. So where text cells have decimal commas, its exact numbers get them too. */
  readonly #origins: Part['origins'] = (batch, withText) => {
    const origins = fileOrigins(batch, withText && this.#cellIn);
    if (!withText || this.#decimal !== ',') return origins;
    const numbers = this.#styles.columns.filter(({ spelling }) => spelling.kind === 'number').map(({ cell }) => cell);
    const texts = Array.from({ length: batch.rows }, (_, row) => csvRecord(withDecimalCommas(batch, row, numbers)));
    return { ...origins, text: (row) => texts[row] as string };
  };

  get #decimal(): FileDialect['decimal'] {
    return this.#hints.given.decimal ?? this.#styles.shown.decimal;
  }

  async next(): Promise<Part | BadRow | null> {
    let next: Batch | undefined = this.#resolver.rest;
    let hasErrorCell = false;
    if (!next) {
      const rows = this.names.length > 0 ? await this.#scanner.next() : null;
      if (!rows) this.#checker.end();
      if (!rows || rows.stray) return rows && this.#stray(onlyRow(rows));
      next = this.#cells.adopt(rows);
      hasErrorCell = rows.hasErrorCell;
    }
    const batch = await this.#resolver.take(next);
    this.#checker.see(batch);
    const part = { batch, schema: this.#resolver.schema, origins: this.#origins };
    return (
      (hasErrorCell && badRowOfErrors(part, (cell) => this.#scanner.errorIn(cell), this.#hints.given.values)) || part
    );
  }

  #stray({ cells, line, typed }: SheetRow): BadRow {
    const { firstColumn, width } = this.#sheet.layout.area;
    const at = cells.findIndex(
      (cell, column) => isFilled(cell) && (column < firstColumn || column >= firstColumn + width),
    );
    const value = cells[at] ?? '';
    const reason = `the cell ${columnLetters(at)}${line}, ${quoted(value)}, lies beside the table, under no name`;
    const hint = 'If it is a note below the table, set skipFooter to the number of lines to leave out.';
    const first = Math.min(at, firstColumn);
    this.#checker.seeBad(line);
    return {
      problem: { code: '22P04', reason, hint, line, value },
      text: csvRecord(cells.slice(first)),
      exact: typed.slice(first).flatMap((isExact, cell) => (isExact ? cell : [])),
    };
  }

  chooseTypes(fields: readonly SchemaField[], columnStats: readonly ColumnStats[]): Guess[] {
    return guessTypes(columnStats, this.#hints.given, '').map((guess, at) => {
      const held = this.#scanner.kindsIn((fields[at] as SchemaField).cell);
      if (held.includes('code')) return { type: 'text' };
      const [, type] = TYPES_BY_KINDS.find(([kinds]) => held.every((kind) => kinds.includes(kind))) ?? [];
      return type && held.length > 0 ? { type } : guess;
    });
  }

  finish(): void {
    this.#checker.ask();
    const { warnings } = this.#hints;
    const { blankRows, hiddenRows } = this.#scanner.remarks();
    warnings.add('BLANK_ROWS_DROPPED', 'blank rows were dropped', blankRows);
    warnings.add('HIDDEN_ROWS', 'rows that are hidden or filtered out were read like the others', hiddenRows);
    this.#styles.warnOfCurrencies(warnings);
  }
}

function findSheet(sheets: readonly Sheet[], wanted: string | number): Sheet {
  const named = (name: string) => sheets.find((sheet) => sheet.name.trim().toLowerCase() === name.trim().toLowerCase());
  const numbered = sheets[Number(wanted) - 1];
  // A flag or a URL cannot say whether 2 is a name or a number.
  const exact = sheets.find(({ name }) => name === wanted);
  const sheet =
    exact ?? (typeof wanted === 'string' ? (named(wanted) ?? numbered) : (numbered ?? named(String(wanted))));
  if (sheet) return sheet;
  const names = sheets.slice(0, 10).map(({ name }) => quoted(name));
  throw invalidOption(
    `the workbook has no sheet ${typeof wanted === 'string' ? quoted(wanted) : wanted}`,
    `It has ${names.join(', ')}.`,
  );
}

async function namesWithData(workbook: Workbook, hidden: boolean): Promise<string[]> {
  const names: string[] = [];
  // Any number of sheets may name one part.
  const hasData = new Map<ZipEntry, boolean>();
  for (const { name, part } of workbook.sheets.filter((sheet) => sheet.hidden === hidden)) {
    if (!part) continue;
    if (!hasData.has(part))
      hasData.set(part, (await firstRows((area) => workbook.scan(part, area), { firstLine: 1 }, 1)).length > 0);
    if (hasData.get(part)) names.push(name);
  }
  return names;
}

async function chooseSheet(
  workbook: Workbook,
  { given, questions, cache }: Hints,
): Promise<Sheet & { asked?: boolean }> {
  if (given.sheet !== undefined) return findSheet(workbook.sheets, given.sheet);
  const worksheets = workbook.sheets.filter(({ part }) => part);
  if (worksheets.length === 1) return worksheets[0] as Sheet;
  const names = await cached(cache, 'sheets', () => namesWithData(workbook, false));
  const [hidden] = names.length > 0 ? [] : await namesWithData(workbook, true);
  if (hidden !== undefined)
    throw invalidOption('only hidden sheets of the workbook have data', `To read one, set sheet to ${quoted(hidden)}.`);
  const name = onlyChoice('sheet', names, questions) ?? worksheets[0]?.name ?? 1;
  return { ...findSheet(workbook.sheets, name), asked: names.length > 1 };
}

export async function openSheet(input: Input, entries: readonly ZipEntry[], hints: Hints): Promise<OpenFile> {
  const { given, matcher, maxRowBytes, questions, cache } = hints;
  refuseFields(given, 'a workbook', ['null', 'forceNull', 'forceNotNull']);
  const workbook = await cached(cache, 'workbook', () => openWorkbook(entries, maxRowBytes, input.budget));
  const { name, part, asked } = await chooseSheet(workbook, hints);
  if (!part) throw invalidOption(`the sheet ${quoted(name)} is a chart or holds macros, and has no rows`);
  workbook.select(part);
  const ofSheet = cache && (await cached(cache, `sheet ${part.name}`, async () => new Map()));
  const scan: Scan = (area) => {
    const scanner = workbook.scan(part, area);
    input.onClose(() => scanner.close());
    return scanner;
  };

  const { exported } = workbook;
  const layout = await findLayout(scan, { ...hints, cache: ofSheet }, exported);
  const { names, named, line, spacers } = layout;
  if (layout.questions[0] && !questions) throw ambiguous(layout.questions[0], line);
  questions?.push(...layout.questions);
  const totalsLines = await cached(ofSheet, 'totals', () => workbook.totalsLines(part));
  const sheet = {
    name: asked ? undefined : name,
    scan,
    layout,
    exported,
    totalsLines,
    list: () => namesWithData(workbook, false),
  };
  if (names.length === 0) return new SheetReader(sheet, [], hints);

  const { destinations, errors } = matcher.byHeader({
    names,
    named,
    line,
    spacers: layout.rowNumbers ? [0, ...spacers] : spacers,
  });
  if (errors[0]) throw errors[0];
  if (named && matcher.heading && matcher.onlyKeys && given.header === undefined && !questions)
    checkOrder(
      { names, firstLine: line },
      destinations.map((destination) => destination?.name),
    );
  return new SheetReader(sheet, destinations, hints);
}
