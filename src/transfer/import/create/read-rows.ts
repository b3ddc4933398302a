// `readRows`: a file's rows as objects, with the names and the types that `create` would give a table. A late value may
// change a column's type, and a row that has been given cannot be taken back. So the whole file is read first, and spooled.
import { checkRecord, invalidOption } from '../../../base/error.js';
import { checkOptionNames } from '../../../base/option-names.js';
import { problemError } from '../../../base/problem.js';
import { Warnings } from '../../../base/warnings.js';
import { describeColumns } from '../../../codec/parse.js';
import { Owner } from '../../../core/owner.js';
import { rowLimit } from '../../../formats/copy/dialect.js';
import { checkFileDialect, DIALECT_FIELDS } from '../../../formats/file-dialect.js';
import { openTable } from '../../../formats/open.js';
import { checkRowOptions, RowMaker } from '../../../formats/rows/row-maker.js';
import type { RowsEvent } from '../../../formats/rows/rows.js';
import { FileSpillStore, memorySpillStore } from '../../../formats/spill-stores.js';
import { Spool } from '../../../formats/spool.js';
import { isBad, type Schema, type TableReader } from '../../../formats/table.js';
import { statedColumns, TypeInference, warnOfAmbiguities } from '../../../formats/type-inference.js';
import { Budget } from '../../../input/budget.js';
import { decompressInput } from '../../../input/decompress.js';
import type { Input } from '../../../input/input.js';
import { type BinarySource, SourceReader } from '../../../input/source.js';
import type { Column } from '../../../schema/columns.js';
import { destination } from '../../../schema/matcher.js';
import { nameFinder, unknownColumn } from '../../../schema/names.js';
import { withTimeRules } from '../../../schema/times.js';
import { parseTypeName } from '../../../schema/types.js';
import { checkImportOptions, type ImportFileOptions } from '../options.js';
import type { ReadRowsOptions } from '../read-rows-options.js';
import { NewNames } from './names.js';

const FILE_OPTIONS = ['dialect', 'columns', 'flatten', 'names', 'types', 'zone', 'maxRowBytes'] as const;

function checked(options: ReadRowsOptions, warnings: Warnings): ImportFileOptions {
  checkRecord('the options', options);
  checkOptionNames(options, [...FILE_OPTIONS, 'rowMode', 'camelCase', 'decode', 'onWarning', 'signal'], '', warnings);
  checkOptionNames(options.dialect, DIALECT_FIELDS, 'dialect', warnings);
  checkRowOptions(options);
  const ofFile: ImportFileOptions = Object.fromEntries(FILE_OPTIONS.map((name) => [name, options[name]]));
  checkImportOptions(ofFile);
  checkFileDialect(ofFile.dialect ?? {});
  if (ofFile.dialect?.format === 'binary')
    throw invalidOption('readRows cannot find the types of a binary file', 'Use parse.');
  return ofFile;
}

/** Yields the rows up to the first bad one, and then throws. */
async function* rowsOf(
  reader: TableReader,
  columns: readonly Column[],
  { rowMode = 'object', camelCase, decode, zone, dialect }: ReadRowsOptions,
  { owner, warnings }: { owner: Owner; warnings: Warnings },
): AsyncGenerator<unknown[]> {
  function makerFor({ fields }: Schema): RowMaker {
    const byName = new Map(fields.map((field) => [field.name, field]));
    const placed = columns.map((column) => {
      const field = byName.get(column.name);
      const spelling = withTimeRules(field?.spelling, column.type, { zone, firstYear: dialect?.firstYear });
      return { ...column, from: { source: field?.cell ?? { constant: null }, spelling } };
    });
    return new RowMaker(owner, { columns: placed, rowMode, camelCase, decode, binary: false });
  }
  let current: { schema: Schema; maker: RowMaker } | undefined;
  for (let next = await reader.next(); next; next = await reader.next()) {
    if (isBad(next)) throw problemError(next.problem);
    if (current?.schema !== next.schema) {
      current?.maker.close(warnings);
      current = { schema: next.schema, maker: makerFor(next.schema) };
    }
    yield* current.maker.rows(next.batch);
  }
  current?.maker.close(warnings);
}

export async function* produceRows(
  source: BinarySource,
  given: ReadRowsOptions,
  signal: AbortSignal,
): AsyncGenerator<RowsEvent<unknown>> {
  const chunks = new SourceReader(source, signal);
  const spillStore = new FileSpillStore(memorySpillStore());
  const warnings = new Warnings();
  let owner: Owner | undefined;
  let input: Input | undefined;
  try {
    const options = checked(given, warnings);
    const { dialect = {}, types = {} } = options;
    const findEntry = nameFinder(Object.keys(types));
    const givenType = (name: string) => {
      const entry = findEntry(name);
      return entry === undefined ? undefined : types[entry];
    };
    const names = new NewNames(
      { options, warnings },
      {
        destination(name) {
          const type = givenType(name);
          return type === undefined ? { name } : destination(name, parseTypeName(type));
        },
      },
    );
    owner = new Owner();
    input = await decompressInput(chunks, { ranges: chunks.ranges, budget: new Budget(signal) });
    const maxRowBytes = rowLimit(options.maxRowBytes);
    const file = await openTable(input, {
      owner,
      given: dialect,
      matcher: names,
      nested: options,
      maxRowBytes,
      warnings,
    });

    let reader: TableReader = file;
    let chosen = statedColumns(file, names.columns);
    if (!chosen) {
      const inference = new TypeInference(file, new Spool(owner, spillStore, false), {
        names: () => names.columns,
        givenType,
        maxBadRows: 0,
      });
      await inference.collectStats(Infinity);
      chosen = inference.columns();
      warnOfAmbiguities(chosen, warnings);
      reader = inference.reader(chosen);
    }
    const used = new Set(names.columns.map(findEntry));
    const unused = Object.keys(types).find((entry) => !used.has(entry));
    if (unused !== undefined && used.size > 0) throw unknownColumn(unused, names.columns, 'It is named in types.');
    const columns = chosen.map(({ name, type }) => ({ name, type: parseTypeName(givenType(name) ?? type) }));
    yield { columns: describeColumns(columns) };
    yield* rowsOf(reader, columns, given, { owner, warnings });
    file.finish();
    for (const warning of warnings.list()) given.onWarning?.(warning);
  } finally {
    input?.close();
    chunks.close();
    owner?.releaseAll();
    await spillStore.close();
  }
}
