// Finds the table in a sheet: which rows are titles, names and data, and which columns it takes. Titles and the header
// are detected as in a CSV file. But a sheet's table may begin in any column, with its title in another.
import { checkWidth, defaultName } from '../../schema/columns.js';
import type { Question } from '../../schema/question.js';
import { detectHeading, type Heading } from '../csv/sniff/header.js';
import { isFilled, type SampleRow } from '../csv/sniff/sample.js';
import { findSpacers, hasRowNumbers, warnOfColumns, warnOfTitles } from '../csv/sniff/shape.js';
import { detectColumns } from '../csv/sniff/width.js';
import { cached, type Hints } from '../format.js';
import { csvRecord } from '../records-as-csv.js';
import { type Area, lineOf, onlyRow, type Scanner, type SheetRow } from './scanner.js';

const SAMPLE_ROWS = 200;
const SAMPLE_CHARACTERS = 1024 * 1024;

export type Scan = (area: Area) => Scanner;

export interface SheetLayout {
  /** The area of the data, without titles or header. */
  area: Area & { firstColumn: number; width: number };
  /** One for each column. Made up where the sheet has none. */
  names: string[];
  named: boolean;
  /** The table's first line. */
  line: number;
  spacers: number[];
  rowNumbers: boolean;
  /** The first rows of data. */
  rows: SampleRow[];
  /** The first rows of data, with only the cells that are stored as text. */
  spelled: SampleRow[];
  /** The header as CSV, with its line end. */
  headerText: string;
  questions: Question[];
}

export async function firstRows(scan: Scan, area: Area, most: number): Promise<SheetRow[]> {
  const scanner = scan(area);
  const rows: SheetRow[] = [];
  try {
    for (let size = 0; rows.length < most && (size < SAMPLE_CHARACTERS || rows.length < 3); ) {
      const next = await scanner.next();
      if (!next) break;
      rows.push(onlyRow(next));
      size += next.text.length;
    }
    return rows;
  } finally {
    scanner.close();
  }
}

/** The first of the last `count` lines that are not blank. It takes a pass of its own. */
async function footerLine(scan: Scan, count: number): Promise<number> {
  const scanner = scan({ firstLine: 1 });
  const lines: number[] = [];
  try {
    for (let next = await scanner.next(); next; next = await scanner.next()) {
      if (lines.push(lineOf(next, 0)) > 2 * count) lines.splice(0, count);
    }
    return lines.at(-count) ?? 1;
  } finally {
    scanner.close();
  }
}

const leftEdge = (rows: readonly SheetRow[]) =>
  rows.length ? Math.min(...rows.map(({ cells }) => Math.max(0, cells.findIndex(isFilled)))) : 0;

/** As a spreadsheet would save them as CSV, all of one width. What lies left of the edge moves to it. */
function asSample(rows: readonly SheetRow[], edge: number): SampleRow[] {
  const width = Math.max(0, ...rows.map(({ cells }) => cells.length)) - edge;
  return rows.map(({ cells, line }) => {
    const from = Math.min(edge, Math.max(0, cells.findIndex(isFilled)));
    return { cells: Array.from({ length: width }, (_, at) => cells[from + at] ?? null), line, offset: 0 };
  });
}

/** An `exported` sheet has its names in the first row, whatever they and the rows below look like. */
export async function findLayout(
  scan: Scan,
  { given, matcher, warnings, cache }: Hints,
  exported: boolean,
): Promise<SheetLayout> {
  const target = matcher.heading;
  const firstLine = 1 + (given.skipLines ?? 0);
  const { skipFooter } = given;
  const footer = skipFooter && (await cached(cache, `footer ${skipFooter}`, () => footerLine(scan, skipFooter)));
  const endLine = footer ? Math.max(firstLine, footer) : undefined;
  const top = await cached(cache, `top ${firstLine} ${endLine}`, () =>
    firstRows(scan, { firstLine, endLine }, SAMPLE_ROWS),
  );
  const header = given.header === undefined ? undefined : !!given.header;
  const ownNames = exported && header !== false && top[0]?.line === 1 && top[0].cells.map((cell) => cell ?? '');
  const detect = (edge: number) => {
    const rows = asSample(top, edge);
    if (ownNames) return { edge, rows, heading: { titles: 0, headerRows: 1, names: ownNames } as Heading };
    return { edge, rows, heading: detectHeading(rows, { header, findTitles: given.skipLines === undefined, target }) };
  };
  let found = detect(ownNames ? 0 : leftEdge(top));
  const tableEdge = leftEdge(top.slice(found.heading.titles));
  if (!ownNames && tableEdge > found.edge) {
    const narrower = detect(tableEdge);
    if (narrower.heading.titles >= found.heading.titles) found = narrower;
  }
  // With no names to go by, a first column that is empty so far still counts, if the table has room for it.
  const spare = target && !found.heading.headerRows ? target.types.length - (found.rows[0]?.cells.length ?? 0) : 0;
  if (found.edge > 0 && spare >= found.edge) found = detect(0);

  const { edge, rows, heading } = found;
  const first = rows[heading.titles];
  const dataStart = heading.titles + heading.headerRows;
  const data = rows.slice(dataStart);
  const { names } = first ? detectColumns(heading, data, target) : { names: [] };
  checkWidth(names.length);
  if (first) warnOfTitles(warnings, { rows, faults: [], strayQuotes: 0 }, heading, firstLine);
  warnOfColumns(warnings, heading, { names, spare: 0 }, first?.line);

  const named = heading.headerRows > 0;
  const headerRows = rows.slice(heading.titles, dataStart);
  return {
    area: {
      firstLine: named ? (headerRows.at(-1) as SampleRow).line + 1 : (first?.line ?? firstLine),
      endLine,
      firstColumn: edge,
      width: names.length,
    },
    names: names.map((name, index) => name || defaultName(index)),
    named,
    line: first?.line ?? firstLine,
    spacers: target && named ? findSpacers(names, data, target) : [],
    rowNumbers: !!target && named && hasRowNumbers(names, data, target, warnings),
    rows: data,
    spelled: top.slice(dataStart).map(({ cells, typed, line }) => ({
      cells: cells.map((cell, at) => (typed[at] ? null : cell)).slice(edge),
      line,
      offset: 0,
    })),
    headerText: named ? `${csvRecord(names)}\n` : '',
    questions: heading.question ? [heading.question] : [],
  };
}
