import { Batch, type SharedText } from './batch.js';
import { FAULTS, type Fault } from './faults.js';
import { checked, type Handle, present } from './instance.js';
import type { Owner } from './owner.js';
import type { Bytes } from './slice.js';
import { Slice, viewOfBytes } from './slice.js';
import { type Syntax, syntaxArguments } from './syntax.js';

export interface ReaderSetup extends Syntax {
  spreadsheet?: boolean;
  spaceAfterDelimiter?: boolean;
  maxRowBytes: number;
  firstLine?: number;
}

export interface ColumnRules {
  /** Empty fields allowed after the last column. */
  spare?: number | undefined;
  forceNull?: readonly boolean[] | undefined;
  forceNotNull?: readonly boolean[] | undefined;
}

export interface RecordFault {
  fault: Fault;
  line: number;
  /** The field's index, if the fault is in one field. */
  column: number | undefined;
  /** How many fields the record has, for a wrong count. For bad JSON, where in the input it goes wrong. */
  fields: number;
  /** For bad encoding, the byte, unless an escape made it. */
  badByte: number | undefined;
  raw: Uint8Array;
  /** Where the record starts in the input that the reader holds. */
  offset: number;
}

/** How often something occurred, and the first line on which it did. */
export interface Occurrences {
  count: number;
  line: number;
}

const STATUSES = ['batch', 'needs input', 'done', 'fault', 'new keys'] as const;

type Status = (typeof STATUSES)[number];

export type ReadResult = Batch | RecordFault | 'needs input' | 'done';

/** Turns chunks into batches. Until its width is set, a batch is a run of records of one width. */
export class Reader {
  readonly handle: Handle;
  protected readonly owner: Owner;
  readonly #shared: SharedText = { start: 0 };

  constructor(owner: Owner, setup: ReaderSetup) {
    this.owner = owner;
    const { spreadsheet = false, spaceAfterDelimiter = false, maxRowBytes, firstLine = 1 } = setup;
    const syntax = syntaxArguments(owner.core, setup);
    this.handle = present(
      owner.core.call.reader_create(owner.handle, ...syntax, spreadsheet, spaceAfterDelimiter, maxRowBytes, firstLine),
    );
  }

  setColumns(width: number, { spare = 0, forceNull = [], forceNotNull = [] }: ColumnRules = {}): void {
    this.setFlags(
      width,
      spare,
      Uint8Array.from(forceNull, (force, i) => (force ? 1 : 0) | (forceNotNull[i] ? 2 : 0)),
    );
  }

  protected setFlags(width: number, spare: number, flags: Uint8Array): void {
    const { core } = this.owner;
    checked(core.call.reader_set_columns(this.handle, width, spare, flags.some(Boolean) ? core.setScratch(flags) : 0));
  }

  /** Copies a chunk into the core, and returns that copy. `null` ends the input. */
  push(chunk: Bytes | null): Slice {
    const { core } = this.owner;
    const length = chunk?.length ?? 0;
    this.#shared.text = undefined;
    const placed = new Slice(core, present(core.call.reader_add_input(this.handle, length, !chunk)), length);
    if (chunk) placed.view().set(viewOfBytes(chunk));
    return placed;
  }

  /** Drops the end of the chunk that was just pushed. */
  takeBack(length: number): void {
    checked(this.owner.core.call.reader_take_back(this.handle, length));
  }

  /** With `skip`, passes over one record without reading its fields, and gives an empty batch. */
  next(maxRows?: number, skip?: boolean): ReadResult {
    return this.outcome(this.advance(maxRows, skip));
  }

  protected advance(maxRows = 2 ** 30, skip = false): Status {
    return STATUSES[checked(this.owner.core.call.reader_next(this.handle, maxRows, skip))] as Status;
  }

  protected outcome(status: Status): ReadResult {
    const { core } = this.owner;
    if (status === 'batch') return Batch.fromResults(core, this.handle, this.#shared);
    if (status === 'needs input' || status === 'done') return status;

    const fault = FAULTS[core.result(5)] as Fault;
    const column = core.result(6);
    const detail = core.result(7);
    const start = core.result(8);
    const raw = core.bytes(core.result(2) + start, core.result(9) - start).slice();
    const badByte = fault === 'BAD_ENCODING' ? raw[detail - start] : undefined;
    return {
      fault,
      line: core.result(10),
      column: column < 0 ? undefined : column,
      fields: detail,
      badByte,
      raw,
      offset: start,
    };
  }

  close(): void {
    this.owner.release(this.handle);
  }

  /** The blank rows and stray quotes that spreadsheet rules have tolerated so far. */
  remarks(): { blankRows: Occurrences; strayQuotes: Occurrences } {
    const { core } = this.owner;
    const at = present(core.call.reader_remarks(this.handle));
    const [blanks = 0, firstBlank = 0, strays = 0, firstStray = 0] = new Float64Array(core.buffer, at, 4);
    return { blankRows: { count: blanks, line: firstBlank }, strayQuotes: { count: strays, line: firstStray } };
  }
}
