// Reads a file on the client, as the gateway would read it for the table, so that it can be sent as typed rows.
//
// `upload` does this for a workbook, which needs random access: a gateway would have to hold all of it, and the client
// has it anyway. The widget does it for a file that a person has corrected.
import { withoutUndefined } from '../base/objects.js';
import { describedDestination } from '../codec/inspect.js';
import { checkFileDialect } from '../formats/file-dialect.js';
import type { Entry } from '../formats/typed-rows/entries.js';
import { type FileReading, readEntries } from '../formats/typed-rows/from-file.js';
import { writeTypedRows } from '../formats/typed-rows/writer.js';
import { type BinarySource, RANGES, type Ranges } from '../input/source.js';
import { type ColumnMapping, checkMapping, isList } from '../schema/names.js';
import { tableMatcher } from '../schema/target.js';
import type { GrantedColumn, GrantedTable } from './describe.js';
import type { CallerOptions, Terms } from './protocol.js';

/** What a workbook's cell is read as depends on where it goes. */
function destinationOf(column: GrantedColumn, { transforms }: Terms) {
  const { name, derived } = column;
  if (transforms?.includes(name)) return { name, verbatim: true };
  return describedDestination(derived === 'lookup' ? { name, type: 'text', required: false } : column);
}

/** A column that is not described may be a generated one, which the gateway leaves out. */
function amongKnown(mapping: ColumnMapping | undefined, names: readonly string[]): ColumnMapping | undefined {
  return isList(mapping) ? mapping.map((name) => (names.includes(name as string) ? name : null)) : mapping;
}

export function readForTable(
  source: BinarySource,
  { columns, terms }: GrantedTable,
  options: Pick<CallerOptions, 'dialect' | 'columns'> & Pick<FileReading, 'lines'>,
  signal: AbortSignal,
): AsyncGenerator<Entry[], void> {
  const dialect = { ...options.dialect, ...terms.dialect };
  checkFileDialect(dialect);
  checkMapping(options.columns);
  const positional = columns.map(({ name }) => name);
  const matcher = tableMatcher({
    columns: columns.map((column) => destinationOf(column, terms)),
    positional,
    mapping: amongKnown(terms.columns ?? options.columns, positional),
  });
  // `values` and `formulasEscaped` change cells after they are read, which is left to the gateway.
  return readEntries(source, {
    given: withoutUndefined(dialect, ['values', 'formulasEscaped']),
    matcher,
    signal,
    lines: options.lines,
  });
}

/** Gives nothing for a zip archive that is no workbook. `close` is for an upload that ends before the rows do. */
export async function sheetAsTypedRows(
  ranges: Ranges,
  table: GrantedTable,
  options: CallerOptions,
  signal: AbortSignal,
): Promise<{ bytes: AsyncIterable<Uint8Array>; close(): Promise<unknown> } | undefined> {
  const source = Object.assign([await ranges.slice(0, 1024)], { [RANGES]: ranges });
  const entries = readForTable(source, table, options, signal);
  const close = () => entries.return();
  const { value: first } = await entries.next();
  if (first?.[0]?.type !== 'start' || first[0].format !== 'xlsx') return void (await close());
  async function* all() {
    yield first as Entry[];
    yield* entries;
  }
  return { bytes: writeTypedRows(all()), close };
}
