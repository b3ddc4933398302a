// The work of `convert`, which loads on first use: reads a file of any format, and writes its rows in another.
import { invalidOption, quoted } from '../base/error.js';
import { problemError } from '../base/problem.js';
import type { Warnings } from '../base/warnings.js';
import { Owner } from '../core/owner.js';
import type { Bytes } from '../core/slice.js';
import type { FullDialect } from '../formats/copy/dialect.js';
import { nonEmpty, Output } from '../formats/copy/output.js';
import { type FileDialect, followsCopyRules, isOtherFormat } from '../formats/file-dialect.js';
import { openTable } from '../formats/open.js';
import { finishFile } from '../formats/out.js';
import type { TableReader, TableWriter } from '../formats/table.js';
import { isBad } from '../formats/table.js';
import { arrivingColumns } from '../formats/written-columns.js';
import { Budget } from '../input/budget.js';
import { decompressInput } from '../input/decompress.js';
import { Input } from '../input/input.js';
import { MAX_LOOKAHEAD_BYTES } from '../input/lookahead.js';
import { type Source, SourceReader } from '../input/source.js';
import { checkWidth, findRepeated, type KnownColumns, listColumns } from '../schema/columns.js';
import type { Header, Matcher, Placement } from '../schema/matcher.js';
import { destination } from '../schema/matcher.js';
import { TEXT_TYPE } from '../schema/types.js';
import type { ConvertOptions } from './convert-options.js';

/** What `convert` made of its options when it checked them. */
interface Conversion {
  given: FileDialect;
  dialect: FullDialect;
  known: KnownColumns;
  maxRowBytes: number;
  warnings: Warnings;
}

/** The output's columns are the file's own, under the names and types that the caller gave. */
function outputMatcher(
  { names: given, types, width }: KnownColumns,
  findsTypes: boolean,
): Matcher & { names: readonly string[] } {
  const destinationAt = (name: string, at: number) =>
    destination(name, findsTypes ? undefined : (types?.[at] ?? TEXT_TYPE));
  const late = (key: string) => ({
    code: '42703',
    reason: `the key ${quoted(key)} comes too late to be a column`,
    hint: 'List the keys to keep in columns.',
    column: key,
  });
  const matcher = {
    names: given ?? [],
    knownNames: () => given,
    knownWidth: width,
    known: given && {
      columns: given,
      columnOf: (key: string) => (given.includes(key) ? key : null),
      keepsWhole: (key: string) => given.includes(key),
    },
    byHeader({ names }: Header) {
      if (names.length !== (width ?? names.length))
        throw invalidOption(`the file has ${names.length} columns, and ${given ? 'columns' : 'types'} has ${width}`);
      matcher.names = given ?? names;
      return { destinations: matcher.names.map(destinationAt), errors: [] };
    },
    // Without `columns`, the keys of the first megabytes are the columns, and any later one is an error.
    firstKeys: {
      bytes: given ? 0 : MAX_LOOKAHEAD_BYTES,
      take(keys: string[]) {
        const names = given ?? keys;
        checkWidth(names.length);
        if (findRepeated(names) !== undefined) throw invalidOption('columns names a key twice');
        if (names.length > 0 && names.length !== (width ?? names.length))
          throw invalidOption(`the file has ${names.length} keys, and types has ${width}`, 'Name the keys in columns.');
        matcher.names = names;
        return names;
      },
    },
    byKeys: (keys: readonly string[]) =>
      keys.map((key): Placement => {
        const at = matcher.names.indexOf(key);
        return at >= 0 ? destinationAt(key, at) : given ? null : late(key);
      }),
  };
  return matcher;
}

async function* writeRows(rows: TableReader, output: TableWriter, writesOpening: boolean): AsyncGenerator<Bytes> {
  if (writesOpening) yield* nonEmpty(output.opening());
  for (let next = await rows.next(); next; next = await rows.next()) {
    if (isBad(next)) throw problemError(next.problem);
    yield* output.write(next.batch, next.schema);
  }
  yield* nonEmpty(output.closing());
}

export async function* convertedBytes(
  source: Source,
  options: ConvertOptions,
  { given, dialect, known, maxRowBytes, warnings }: Conversion,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const chunks = new SourceReader(source, signal);
  const budget = new Budget(signal);
  let owner: Owner | undefined;
  let input: Input | undefined;
  try {
    owner = new Owner();
    // Under COPY's rules, `convert` does not decompress its input.
    input = followsCopyRules(given)
      ? new Input(chunks, { budget })
      : await decompressInput(chunks, { ranges: chunks.ranges, budget });
    const findsTypes = isOtherFormat(options.to.format) && !known.types;
    const matcher = outputMatcher(known, findsTypes);
    const file = await openTable(input, {
      owner,
      given,
      matcher,
      nested: { flatten: options.flatten },
      maxRowBytes,
      warnings,
      takesBinary: !given.values,
    });
    const width = matcher.names.length || (known.width ?? 0);
    const { rows, columns } = findsTypes
      ? await (await import('./found-types.js')).withFoundTypes(file, matcher.names, owner, warnings)
      : { rows: file, columns: listColumns({ names: matcher.names, types: known.types }, width) };
    const isTyped = isOtherFormat(options.to.format);
    const typed = columns.map((column) => ({ ...column, printed: !column.type.known }));
    const output = new Output(owner, {
      dialect,
      columns: isTyped ? arrivingColumns(typed) : columns,
      named: true,
      times: { zone: options.zone, firstYear: given.firstYear },
      warnings,
    });
    // With no input and no names there is not even a header to write.
    yield* finishFile(options.to, typed, writeRows(rows, output, isTyped || columns.length > 0), { warnings });
    file.finish();
    for (const warning of warnings.list()) options.onWarning?.(warning);
  } finally {
    input?.close();
    chunks.close();
    owner?.releaseAll();
  }
}
