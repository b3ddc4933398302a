import { concatBytes } from '../base/bytes.js';
import { invalidOption } from '../base/error.js';
import { type Problem, problemError } from '../base/problem.js';
import { type ByteStream, byteStream } from '../base/stream.js';
import { Owner, withOwner } from '../core/owner.js';
import { rowLimit } from '../formats/copy/dialect.js';
import { nonEmpty, Output, outputDialect } from '../formats/copy/output.js';
import { type InputRow, isObjectRow, RowPacker, type RowSource } from '../formats/rows/row-packer.js';
import { checkRowSource, RowGatherer } from '../formats/rows/row-source.js';
import type { Schema } from '../formats/table.js';
import { plainSchema } from '../formats/table.js';
import { checkWidth, knownColumns, listColumns } from '../schema/columns.js';
import { type CodecOptions, checkCodecNames } from './parse.js';

export interface FormatOptions extends CodecOptions {}

function formatterSetup(options: FormatOptions) {
  checkCodecNames(options);
  const dialect = outputDialect(options);
  return {
    dialect,
    known: knownColumns(options, dialect.format === 'binary'),
    maxRowBytes: rowLimit(options.maxRowBytes),
  };
}

/** Takes rows one by one, and gives bytes when asked. The first row settles the columns. */
class Formatter {
  readonly #owner: Owner;
  readonly #setup: ReturnType<typeof formatterSetup>;
  #packer: RowPacker | undefined;
  #output: Output | undefined;
  #schema: Schema = { fields: [] };
  #opened = false;
  #line = 0;
  #problem: Problem | undefined;

  constructor(owner: Owner, setup: ReturnType<typeof formatterSetup>) {
    this.#owner = owner;
    this.#setup = setup;
  }

  /** False when it is time to drain. */
  readonly add = (row: unknown): boolean => {
    const packer = this.#packer ?? this.#start(row);
    this.#problem = packer.add(row, ++this.#line);
    return !this.#problem && !packer.isFull;
  };

  #start(first: unknown): RowPacker {
    const { dialect, known, maxRowBytes } = this.#setup;
    const names = known.names ?? (isObjectRow(first) ? Object.keys(first) : undefined);
    const width = known.width ?? names?.length ?? (Array.isArray(first) ? first.length : 0);
    checkWidth(width);
    if (names && names.length !== width)
      throw invalidOption(`the first row has ${names.length} keys, and types has ${width}`);
    const columns = listColumns({ names, types: known.types }, width);
    this.#output = new Output(this.#owner, { dialect, columns, named: !!names });
    this.#schema = plainSchema(columns.map(({ name }) => name));
    this.#packer = new RowPacker(this.#owner, {
      columns: columns.map(({ name }, i) => ({ name, type: known.types?.[i] })),
      keys: names,
      refuseOtherKeys: !known.names,
      maxRowBytes,
      checksTextLate: true,
    });
    return this.#packer;
  }

  *drain(last: boolean): Generator<Uint8Array> {
    const { dialect, known } = this.#setup;
    if (last && !this.#output && (known.names || dialect.format === 'binary')) this.#start(undefined);
    const output = this.#output;
    const batch = this.#packer?.take();
    const problem = this.#packer?.lateProblem ?? this.#problem;
    if (!output) return;
    if (!this.#opened) yield* nonEmpty(output.opening());
    this.#opened = true;
    if (batch) for (const piece of output.write(batch, this.#schema)) yield piece.copy();
    if (problem) throw problemError(problem);
    if (last) yield* nonEmpty(output.closing());
  }
}

/** Writes rows as COPY text, CSV or binary. */
export function format(rows: RowSource, options: FormatOptions): ByteStream {
  const setup = formatterSetup(options);
  checkRowSource(rows);
  return byteStream(async function* (signal) {
    const reader = new RowGatherer(rows, signal);
    let owner: Owner | undefined;
    try {
      owner = new Owner();
      const formatter = new Formatter(owner, setup);
      for (let more = true; more; ) {
        more = await reader.gather(formatter.add);
        yield* formatter.drain(!more);
      }
    } finally {
      reader.close();
      owner?.releaseAll();
    }
  }, options.signal);
}

export function formatSync(rows: Iterable<InputRow>, options: FormatOptions): Uint8Array {
  const setup = formatterSetup(options);
  checkRowSource(rows);
  if (!(Symbol.iterator in rows))
    throw invalidOption('formatSync cannot wait for rows', 'Use format for an async source.');
  options.signal?.throwIfAborted();
  return withOwner((owner) => {
    const formatter = new Formatter(owner, setup);
    const parts: Uint8Array[] = [];
    for (const row of rows) if (!formatter.add(row)) parts.push(...formatter.drain(false));
    return concatBytes([...parts, ...formatter.drain(true)]);
  });
}
