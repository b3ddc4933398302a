// Joins detection to the codec. No value becomes a JavaScript string on the way.
import { invalidOption } from './base/error.js';
import { type ByteStream, byteStream } from './base/stream.js';
import { type Warning, Warnings } from './base/warnings.js';
import { type ColumnOptions, type KnownColumns, knownColumns, listColumns } from './codec/columns.js';
import { type Dialect, rowLimit } from './codec/dialect.js';
import { problemError } from './codec/errors.js';
import { nonEmpty, Output, outputDialect } from './codec/output.js';
import { ignoreEarlyErrors, type Source, SourceReader } from './codec/source.js';
import { Batch } from './core/batch.js';
import { Owner } from './core/owner.js';
import { type Unpacked, unpack } from './detect/container.js';
import { checkFileDialect, type FileDialect, followsCopyRules } from './detect/dialect.js';
import { Lookahead } from './detect/lookahead.js';
import { openPlainFile } from './detect/plain-file.js';
import { ambiguous } from './detect/question.js';
import { SavedFileRows } from './detect/saved-file.js';
import { detectShape } from './detect/shape.js';
import { styledColumn } from './detect/styles.js';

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

async function openSavedFile(
  owner: Owner,
  input: Lookahead,
  given: FileDialect,
  known: KnownColumns,
  maxRowBytes: number,
  warnings: Warnings,
) {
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
  return { file: new SavedFileRows(owner, shape, { names, types: known.types, width }, styled, warnings), styled };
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
      const { file, styled } = unpacked
        ? await openSavedFile(owner, unpacked.input, given, known, maxRowBytes, warnings)
        : { file: await openPlainFile(owner, new Lookahead(chunks), given, maxRowBytes, known), styled: [] };
      const { names } = await file.columns();
      const open = (into: Owner) => {
        const columns = listColumns({ names, types: known.types }, names.length);
        const planned = columns.map((column, index) => ({ ...column, plan: { local: styled[index]?.style } }));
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
