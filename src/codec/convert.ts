// Joins detection to the codec. No value becomes a JavaScript string on the way.
import { invalidOption, quoted } from '../base/error.js';
import { problemError } from '../base/problem.js';
import { type ByteStream, byteStream } from '../base/stream.js';
import { type Warning, Warnings } from '../base/warnings.js';
import { Batch } from '../core/batch.js';
import { Owner } from '../core/owner.js';
import type { LocalStyle } from '../core/plan.js';
import { type Dialect, rowLimit } from '../formats/copy/dialect.js';
import { nonEmpty, Output, outputDialect } from '../formats/copy/output.js';
import { openPlainFile } from '../formats/copy/reader.js';
import { SavedFileRows } from '../formats/csv/reader.js';
import { detectShape } from '../formats/csv/sniff/shape.js';
import { checkFileDialect, type FileDialect, followsCopyRules } from '../formats/file-dialect.js';
import { type Unpacked, unpack } from '../formats/foreign.js';
import { firstKeys, intakeOf, ndjsonStyle, openNdjson, rowsByKey } from '../formats/json/reader.js';
import { isNdjson } from '../formats/json/recognise.js';
import type { RowFile } from '../formats/table.js';
import { Lookahead, MAX_LOOKAHEAD_BYTES } from '../input/lookahead.js';
import { ignoreEarlyErrors, type Source, SourceReader } from '../input/source.js';
import {
  type ColumnOptions,
  checkWidth,
  findRepeated,
  type KnownColumns,
  knownColumns,
  listColumns,
} from '../schema/columns.js';
import { ambiguous } from '../schema/question.js';
import { styledColumn } from '../schema/styles.js';

export interface ConvertOptions extends ColumnOptions {
  /** With `'auto'`, or with `rules: 'spreadsheet'`, what is not given is detected. */
  from: 'auto' | FileDialect;
  to: Dialect;
  /** Called at the end, for each kind of guess or dropped line. */
  onWarning?: ((warning: Warning) => void) | undefined;
  maxRowBytes?: number | undefined;
  signal?: AbortSignal | undefined;
}

function sourceDialect(from: ConvertOptions['from'], source: Source): FileDialect {
  if (from !== 'auto' && (typeof from !== 'object' || !from?.format)) {
    throw invalidOption("from must be 'auto' or a dialect with a format");
  }
  const given: FileDialect = from === 'auto' ? { rules: 'spreadsheet' } : { ...from, rules: from.rules ?? 'copy' };
  checkFileDialect(given);
  // A string is characters already, whatever its bytes once were.
  return typeof source === 'string' ? { ...given, encoding: 'utf-8' } : given;
}

interface OpenFile {
  file: RowFile;
  styles: readonly (LocalStyle | undefined)[];
}

async function openSavedFile(
  owner: Owner,
  input: Lookahead,
  given: FileDialect,
  known: KnownColumns,
  maxRowBytes: number,
  warnings: Warnings,
): Promise<OpenFile> {
  const shape = await detectShape(input, { given, maxRowBytes }, warnings);
  if (shape.questions[0]) throw ambiguous(shape.questions[0]);
  const width = known.width ?? shape.names.length;
  if (shape.names.length > 0 && width !== shape.names.length) {
    throw invalidOption(
      `the file has ${shape.names.length} columns, and ${known.names ? 'columns' : 'types'} has ${width}`,
    );
  }
  const names = known.names ?? (shape.names.length > 0 ? shape.names : undefined);
  const styled = known.types?.map((type, source) => styledColumn(source, names?.[source] ?? '', type, given)) ?? [];
  const file = new SavedFileRows(owner, shape, { names, types: known.types, width }, styled, warnings);
  return { file, styles: styled.map(({ style }) => style) };
}

/** Without `columns`, the keys of the first megabytes are the columns, and any later one is an error. */
async function openNdjsonFile(
  owner: Owner,
  input: Lookahead,
  given: FileDialect,
  known: KnownColumns,
  maxRowBytes: number,
  warnings: Warnings,
): Promise<OpenFile> {
  const file = await openNdjson(input, given, maxRowBytes, warnings);
  const names = known.names ?? (await firstKeys(file, MAX_LOOKAHEAD_BYTES));
  checkWidth(names.length);
  if (findRepeated(names) !== undefined) throw invalidOption('columns names a key twice');
  if (names.length > 0 && (known.width ?? names.length) !== names.length)
    throw invalidOption(`the file has ${names.length} keys, and types has ${known.width}`, 'Name the keys in columns.');
  const columns = listColumns({ names, types: known.types }, names.length);
  const cells = new Map(columns.map(({ name, type }) => [name, { name, intake: intakeOf(type) }]));
  const late = (key: string) => ({
    code: '42703',
    reason: `the key ${quoted(key)} comes too late to be a column`,
    hint: 'List the keys to keep in columns.',
    column: key,
  });
  return {
    file: rowsByKey(owner, file, warnings, cells, known.names ? undefined : late),
    styles: columns.map(({ type }) => ndjsonStyle(type, given)),
  };
}

/** Rewrites data from one dialect to another. With `types`, each value is checked and normalised. */
export function convert(source: Source, options: ConvertOptions): ByteStream {
  ignoreEarlyErrors(source);
  const given = sourceDialect(options?.from, source);
  const dialect = outputDialect(options.to);
  const binary = given.format === 'binary';
  const known = knownColumns(options, binary || dialect.format === 'binary');
  const maxRowBytes = rowLimit(options.maxRowBytes);

  return byteStream(async function* (signal) {
    const chunks = new SourceReader(source, signal);
    const warnings = new Warnings();
    let owner: Owner | undefined;
    let unpacked: Unpacked | undefined;
    try {
      owner = new Owner();
      unpacked = followsCopyRules(given) ? undefined : await unpack(chunks);
      const openFile = unpacked && ((await isNdjson(unpacked.input, given)) ? openNdjsonFile : openSavedFile);
      const { file, styles } =
        unpacked && openFile
          ? await openFile(owner, unpacked.input, given, known, maxRowBytes, warnings)
          : { file: await openPlainFile(owner, new Lookahead(chunks), given, maxRowBytes, known), styles: [] };
      const { names } = await file.columns();
      const open = (into: Owner) => {
        const columns = listColumns({ names, types: known.types }, names.length);
        const planned = columns.map((column, index) => ({ ...column, plan: { local: styles[index] } }));
        return new Output(into, { dialect, columns: planned, named: true, binary });
      };
      let output = open(owner);
      // With no input and no names there is not even a header to write.
      if (names.length > 0) yield* nonEmpty(output.opening());
      for (let next = await file.next(); next; next = await file.next()) {
        if (!(next instanceof Batch)) throw problemError(next.problem);
        const stopped = yield* output.writeUntilFault(next);
        if (!stopped) continue;
        if (!(await file.restyle(stopped.fault, next, stopped.next, stopped.column))) throw output.error(next, stopped);
        output = open(owner);
      }
      file.finish();
      for (const warning of warnings.list()) options.onWarning?.(warning);
      yield* nonEmpty(output.closing());
    } finally {
      unpacked?.close();
      chunks.close();
      owner?.releaseAll();
    }
  }, options.signal);
}
