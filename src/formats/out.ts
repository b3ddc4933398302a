// The one place that says how a file is written. exportFile and convert both come here.
//
//   rows ── one of COPY's formats ── another format's writer, if any ── gzip, if asked
//
// A server and the core can both give binary COPY, whose values are typed, so that is what every other writer takes.
import { ignore } from '../base/async.js';
import { checkChoice, invalidOption } from '../base/error.js';
import { type Bytes, ownedBytes } from '../core/slice.js';
import { COPY_OPTIONS, type Dialect } from './copy/dialect.js';
import { checkFormat, type FileDialect, isOtherFormat, type OtherFormat } from './file-dialect.js';
import type { WriterOptions, WrittenColumn } from './written-columns.js';

/** The options of an output file. Formats that COPY lacks take few of COPY's options. */
export interface OutputDialect extends Omit<Dialect, 'format'> {
  format: Dialect['format'] | OtherFormat;
  compression?: 'gzip' | undefined;
  /** Arrow's form. The default is the stream. The file, also called Feather, ends with an index of its batches. */
  ipc?: 'stream' | 'file' | undefined;
}

type Chunks = AsyncIterable<Uint8Array>;

/** `rows` is binary COPY, in chunks that last until the next is asked for. The chunks of the file may be kept. */
export type FormatWriter = (
  columns: readonly WrittenColumn[],
  rows: AsyncIterable<Bytes>,
  options: WriterOptions,
) => Chunks;

/** They load on first use. */
const WRITERS: Record<OtherFormat, () => Promise<FormatWriter>> = {
  ndjson: async () => (await import('./json/writer.js')).writeNdjson,
  json: async () => (await import('./json/writer.js')).writeJson,
  xlsx: async () => (await import('./xlsx/writer.js')).writeXlsx,
  parquet: async () => (await import('./parquet/writer.js')).writeParquet,
  arrow: async () => (await import('./arrow/writer.js')).writeArrow,
};

/** Whether it stores values as numbers and bytes, so that the way in which a session prints them does not matter. */
export const isColumnarFormat = (format: string | undefined): boolean => format === 'parquet' || format === 'arrow';

export const OUTPUT_OPTIONS = [...COPY_OPTIONS, 'compression', 'ipc'];

export const COPY_ONLY_FIELDS = ['delimiter', 'null', 'quote', 'escape', 'forceQuote', 'encoding'] as const;

/** Checks the options, and returns the COPY dialect in which the rows are written before `finishFile` takes them. */
export function firstDialect({ format, ipc, ...given }: OutputDialect = {} as OutputDialect): Dialect {
  checkFormat(format);
  if (((given as FileDialect).decimal ?? '.') !== '.')
    throw invalidOption(
      'decimal is only for reading: numbers are always written with a point',
      "For commas, export a query that has replace(price::text, '.', ',').",
    );
  checkChoice('compression', given.compression, ['gzip']);
  checkChoice('ipc', ipc, ['stream', 'file']);
  if (ipc && format !== 'arrow') throw invalidOption('ipc is only for the arrow format');
  if (!isOtherFormat(format)) return { ...given, format };
  const other = COPY_ONLY_FIELDS.find((field) => (given[field] ?? false) !== false);
  if (other) throw invalidOption(`the ${format} format takes no ${other}`);
  if (format === 'xlsx' && given.header === false) throw invalidOption('a workbook always has a header');
  if (given.compression && (format === 'xlsx' || format === 'parquet'))
    throw invalidOption(`the ${format} format is compressed already, and nothing would open it inside gzip`);
  return { format: 'binary' };
}

/** A stream's own `pipeThrough` would read far ahead in Node, so each chunk waits for the one before. */
async function* gzip(chunks: Chunks): AsyncGenerator<Uint8Array, void> {
  const { readable, writable } = new CompressionStream('gzip');
  const input = writable.getWriter();
  const output = readable.getReader();
  let failure: { error: unknown } | undefined;
  (async () => {
    for await (const chunk of chunks) await input.write(chunk as Uint8Array<ArrayBuffer>);
    await input.close();
  })().catch((error) => {
    failure = { error };
    output.cancel().catch(ignore);
  });
  try {
    for (let next = await output.read(); !next.done; next = await output.read()) yield next.value;
    if (failure) throw failure.error;
  } finally {
    output.cancel().catch(ignore);
  }
}

async function* kept(chunks: AsyncIterable<Bytes>): Chunks {
  for await (const chunk of chunks) yield ownedBytes(chunk);
}

async function* rewritten(format: OtherFormat, ...[columns, rows, options]: Parameters<FormatWriter>): Chunks {
  yield* (await WRITERS[format]())(columns, rows, options);
}

/** `first` is the rows in `firstDialect`, in chunks that last until the next is asked for. */
export function finishFile(
  { format, compression, ipc }: OutputDialect,
  columns: readonly WrittenColumn[],
  first: AsyncIterable<Bytes>,
  options: WriterOptions,
): Chunks {
  const file = isOtherFormat(format) ? rewritten(format, columns, first, { ...options, ipc }) : kept(first);
  return compression ? gzip(file) : file;
}

export const needsFinishing = ({ format, compression }: OutputDialect): boolean =>
  isOtherFormat(format) || !!compression;
