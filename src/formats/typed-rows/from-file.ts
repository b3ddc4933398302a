// The sender's side of typed rows: opens a file as an import would, and turns its rows and bad rows into entries.
import { Warnings } from '../../base/warnings.js';
import { Owner } from '../../core/owner.js';
import { Budget } from '../../input/budget.js';
import { decompressInput } from '../../input/decompress.js';
import type { Input } from '../../input/input.js';
import { type BinarySource, SourceReader } from '../../input/source.js';
import type { Header, Matcher } from '../../schema/matcher.js';
import { rowLimit } from '../copy/dialect.js';
import { type FileDialect, followsCopyRules } from '../file-dialect.js';
import type { OpenFile } from '../format.js';
import { openTable } from '../open.js';
import { type BadRow, isBad, type Part, type Schema } from '../table.js';
import type { BadRecord, ColumnStyle, Entry, Row, Start } from './entries.js';

export interface FileReading {
  /** With no `values`, which are the receiver's to replace. */
  given: FileDialect;
  matcher: Matcher;
  signal: AbortSignal | undefined;
  /** The lines whose rows are wanted, if not all are. The others still help to decide the styles. */
  lines?: { has(line: number): boolean } | undefined;
}

function stylesOf({ fields }: Schema): ColumnStyle[] {
  return fields.flatMap(({ cell, spelling }) => {
    if (!spelling) return [];
    const { kind, decimal, dateOrder, currency, hasOwnNull } = spelling;
    return {
      cell,
      decimal,
      dateOrder,
      currency,
      hasOwnNull,
      wrapped: kind === 'text' || undefined,
    };
  });
}

function rowsOf({ batch, origins }: Part, isSheet: boolean, errorCells: number[], lines: FileReading['lines']): Row[] {
  const wanted = Array.from({ length: batch.rows }, (_, row) => row).filter(
    (row) => lines?.has(batch.line(row)) ?? true,
  );
  const records = origins(batch, wanted.length > 0);
  return wanted.map((row) => {
    const cells = batch.cells(row);
    const exact = isSheet ? cells.flatMap((cell, at) => (cell !== null && batch.isExact(row, at) ? at : [])) : [];
    return { type: 'row', line: records.line(row), cells, exact, errorCells, text: records.text(row) };
  });
}

function badRecordOf({ problem, text, fatal, exact }: BadRow, { schema, names }: OpenFile): BadRecord {
  const { code, reason, hint, value, column, line = 1 } = problem;
  const cell = schema?.fields.find(({ name }) => name === column)?.cell ?? names.indexOf(column as string);
  return { type: 'bad', line, code, reason, hint, value, cell: cell < 0 ? undefined : cell, fatal, text, exact };
}

async function* entriesOf(file: OpenFile, { lines }: FileReading): AsyncGenerator<Entry[]> {
  const isSheet = file.dialect.format === 'xlsx';
  let schema: Schema | undefined;
  let sent: string = '';
  function restyled(latest: Schema): Entry[] {
    if (latest === schema) return [];
    schema = latest;
    const styles = stylesOf(latest);
    if (JSON.stringify(styles) === sent) return [];
    sent = JSON.stringify(styles);
    return [{ type: 'styles', styles }];
  }
  if (file.schema) yield restyled(file.schema);
  for (let next = await file.next(); next; next = await file.next()) {
    const { part, unfinished } = isBad(next) ? (next.cells ?? {}) : { part: next, unfinished: [] };
    if (part) {
      const errorCells = part.schema.fields.flatMap(({ name, cell }) => (unfinished?.includes(name) ? cell : []));
      yield [...restyled(part.schema), ...rowsOf(part, isSheet, errorCells, lines)];
    } else if (isBad(next)) {
      const record = badRecordOf(next, file);
      if (record.fatal || (lines?.has(record.line) ?? true)) yield [record];
      if (next.fatal) return;
    }
  }
  file.finish();
}

/** Gives nothing for a file whose format has no such entries. The first run is the start alone. */
export async function* readEntries(source: BinarySource, reading: FileReading): AsyncGenerator<Entry[], void> {
  const chunks = new SourceReader(source, reading.signal);
  const owner = new Owner();
  const warnings = new Warnings();
  let header: Header = { names: [], named: false };
  const matcher: Matcher = {
    ...reading.matcher,
    byHeader(found) {
      header = found;
      // The receiver refuses a header, since it alone knows all of the table's columns.
      const { destinations, errors } = reading.matcher.byHeader(found);
      return {
        destinations: errors[0] ? found.names.map((_, at) => destinations[at] ?? null) : destinations,
        errors: [],
      };
    },
  };
  let input: Input | undefined;
  try {
    input = await decompressInput(chunks, { ranges: chunks.ranges, budget: new Budget(reading.signal) });
    const hints = { owner, given: reading.given, matcher, maxRowBytes: rowLimit(undefined), warnings };
    const file = await openTable(input, hints);
    const { format } = file.dialect;
    if (format !== 'csv' && format !== 'text' && format !== 'xlsx') return;
    const delimiter = format === 'xlsx' ? ',' : (file.dialect.delimiter ?? (format === 'text' ? '\t' : ','));
    const rules = followsCopyRules(file.dialect) ? 'copy' : 'spreadsheet';
    yield [{ type: 'start', ...header, format, rules, delimiter, text: file.header } satisfies Start];
    yield* entriesOf(file, reading);
    yield [{ type: 'end', warnings: warnings.list() }];
  } finally {
    input?.close();
    chunks.close();
    owner.releaseAll();
  }
}
