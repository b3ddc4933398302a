// Cuts bytes into records in one of COPY's formats. The readers of CSV and of COPY's formats both build on it.
import { decodeText, encodeText } from '../../base/bytes.js';
import { CopyError, quoted } from '../../base/error.js';
import { type Problem, problemError } from '../../base/problem.js';
import { Batch } from '../../core/batch.js';
import type { Owner } from '../../core/owner.js';
import { withOwner } from '../../core/owner.js';
import type { ReaderSetup } from '../../core/reader.js';
import { Reader, type RecordFault } from '../../core/reader.js';
import type { Bytes } from '../../core/slice.js';
import { ownedBytes } from '../../core/slice.js';
import type { Chunks } from '../../input/chunks.js';
import { writeNextChunk } from '../../input/chunks.js';
import { type Encoding, findEncoding, type Transcoder, transcoderFor, UTF8 } from '../../input/encodings.js';
import { type Column, type KnownColumns, listColumns, MAX_COLUMNS } from '../../schema/columns.js';
import type { BadRow } from '../table.js';
import { chosenColumns, type FullDialect } from './dialect.js';
import { recordProblem } from './faults.js';

export interface RecordSetup {
  dialect: FullDialect;
  known: KnownColumns;
  maxRowBytes: number;
  /** For a file whose first lines were passed over. */
  firstLine?: number | undefined;
  spaceAfterDelimiter?: boolean | undefined;
  spare?: number | undefined;
  /** For input that is UTF-8 already: the encoding that it had, for messages. */
  decodedFrom?: (() => Encoding) | undefined;
}

/** Reads a dialect's records: decodes the bytes, reads the header, and determines the columns. */
export class RecordReader {
  readonly reader: Reader;
  /** Known from the first batch on, and at the end. */
  columns: Column[] | undefined;
  /** False if the columns' names are made up. */
  named: boolean;
  readonly #setup: RecordSetup;
  readonly #encoding: Encoding;
  readonly #transcode: Transcoder | undefined;
  #headerPending: boolean;

  constructor(owner: Owner, setup: RecordSetup) {
    const { dialect, known } = setup;
    this.#setup = setup;
    const decodes = dialect.format !== 'binary' && !setup.decodedFrom;
    this.#encoding = decodes ? findEncoding(dialect.encoding, dialect.rules === 'copy') : UTF8;
    this.#transcode = transcoderFor(this.#encoding);
    this.reader = new Reader(owner, {
      ...dialect,
      spreadsheet: dialect.rules === 'spreadsheet',
      spaceAfterDelimiter: setup.spaceAfterDelimiter ?? false,
      maxRowBytes: setup.maxRowBytes,
      firstLine: setup.firstLine ?? 1,
    });
    this.named = !!known.names || !!dialect.header;
    this.#headerPending = !!dialect.header;
    if (!dialect.header && known.width) this.#setColumns(known.names, known.width);
    else if (!dialect.header) this.#forceAll();
  }

  get dialect(): FullDialect {
    return this.#setup.dialect;
  }

  /** `null` ends the input. Read all that there is to read before the next push. */
  push(chunk: Bytes | null): void {
    const transcode = this.#transcode;
    if (transcode) this.reader.push(transcode(chunk && ownedBytes(chunk)));
    if (!transcode || !chunk) this.reader.push(chunk);
  }

  next(): Batch | RecordFault | 'needs input' | 'done' {
    if (this.#headerPending && !this.#readHeader()) return 'needs input';
    const next = this.reader.next();
    if (!this.columns && (next instanceof Batch || next === 'done')) {
      this.#setColumns(undefined, next === 'done' ? 0 : next.width);
    }
    return next;
  }

  /** The batches that the input so far completes. A bad record throws. */
  *batches(): Generator<Batch> {
    for (let next = this.next(); typeof next !== 'string'; next = this.next()) {
      if (next instanceof Batch) yield next;
      else throw problemError(this.problem(next));
    }
  }

  /** The next batch or bad row of a file. `input` must be UTF-8, or binary. */
  async pull(input: Chunks): Promise<Batch | BadRow | null> {
    for (;;) {
      const next = this.next();
      if (next instanceof Batch) return next;
      if (next === 'done') return null;
      if (next !== 'needs input') {
        // After these, the reader cannot know where the next record begins.
        const fatal = next.fault === 'ROW_TOO_LARGE' || this.#setup.dialect.format === 'binary';
        return { problem: this.problem(next), text: decodeText(next.raw), fatal };
      }
      await writeNextChunk(input, this.reader);
    }
  }

  problem(fault: RecordFault): Problem {
    return recordProblem(fault, {
      names: this.named ? this.columns?.map(({ name }) => name) : undefined,
      width: this.columns?.length,
      maxRowBytes: this.#setup.maxRowBytes,
      encoding: this.#setup.decodedFrom?.() ?? this.#encoding,
      csv: this.#setup.dialect.format === 'csv',
    });
  }

  #readHeader(): boolean {
    const { dialect, known } = this.#setup;
    // When COPY is given the column names, the server skips the header without parsing it.
    const skip = !!known.names && dialect.header !== 'match';
    const next = this.reader.next(1, skip);
    if (next === 'needs input') return false;
    if (next !== 'done' && !(next instanceof Batch)) throw problemError(this.problem(next));
    this.#headerPending = false;

    const found = next === 'done' || skip ? undefined : Array.from({ length: next.width }, (_, i) => next.cell(0, i));
    if (dialect.header === 'match' && known.names) matchHeader(found ?? [], known.names);
    const width = known.width ?? found?.length ?? 0;
    const fitting = found?.length === width ? found.map((name) => name ?? dialect.null) : undefined;
    this.#setColumns(known.names ?? fitting, width);
    return true;
  }

  /** With no names and no width, the first row is read before the columns are known. */
  #forceAll(): void {
    const { dialect } = this.#setup;
    const forceNull = chosenColumns(dialect, 'forceNull', undefined, MAX_COLUMNS);
    const forceNotNull = chosenColumns(dialect, 'forceNotNull', undefined, MAX_COLUMNS);
    this.reader.setColumns(0, { forceNull, forceNotNull });
  }

  #setColumns(names: readonly string[] | undefined, width: number): void {
    const { dialect, known, spare } = this.#setup;
    this.columns = listColumns({ names, types: known.types }, width);
    if (width === 0) return;
    this.reader.setColumns(width, {
      spare,
      forceNull: chosenColumns(dialect, 'forceNull', names, width),
      forceNotNull: chosenColumns(dialect, 'forceNotNull', names, width),
    });
  }
}

function matchHeader(found: readonly (string | null)[], names: readonly string[]): void {
  const at = names.findIndex((name, i) => found[i] !== name);
  if (at < 0 && found.length === names.length) return;
  const reason =
    found.length === names.length
      ? `the header has ${quoted(found[at] ?? '')} where ${quoted(names[at] ?? '')} should be`
      : `the header has ${found.length} names, and should have ${names.length}`;
  throw new CopyError(`line 1: ${reason}`, { code: '22P04', line: 1 });
}

/** Reads one cell of a record's text again. */
export function cellOfRecord(text: string, setup: ReaderSetup, cell: number): string | null | undefined {
  return withOwner((owner) => {
    const reader = new Reader(owner, setup);
    reader.push(encodeText(text));
    reader.push(null);
    const batch = reader.next();
    return batch instanceof Batch && cell < batch.width ? batch.cell(0, cell) : undefined;
  });
}
