import type { Batch } from './batch.js';
import { FAULTS, type Fault } from './faults.js';
import { checked, type Handle, present } from './instance.js';
import type { Owner } from './owner.js';
import { createPlan, DEFAULT_SERVER, type PlannedColumn, type ServerTraits } from './plan.js';
import type { Occurrences } from './reader.js';
import { Slice } from './slice.js';
import type { Note } from './spelling.js';
import { NOTES } from './spelling.js';
import { type Syntax, syntaxArguments } from './syntax.js';
import { PackedValues } from './values.js';

export interface WriterSetup extends Syntax {
  columns: readonly PlannedColumn[];
  server?: ServerTraits | undefined;
  /** A value already in the output's form is not checked: a server will read it, or wrote it. */
  verbatim?: boolean | undefined;
}

export interface Written {
  /** The first row that was not written. */
  next: number;
  /** What is wrong with that row, if anything, and in which of the plan's columns. */
  fault: Fault | undefined;
  column: number;
}

/** Turns batches into output. Take the output straight after `write`, before any other call. */
export class Writer {
  readonly #owner: Owner;
  readonly #handle: Handle;
  readonly #plan: Handle;

  constructor(owner: Owner, setup: WriterSetup) {
    const { core } = owner;
    this.#owner = owner;
    this.#plan = createPlan(owner, setup.columns, setup.server ?? DEFAULT_SERVER);
    const syntax = syntaxArguments(core, setup);
    this.#handle = present(core.call.writer_create(owner.handle, this.#plan, ...syntax, setup.verbatim ?? false));
    // The writer holds its plan from here on.
    owner.release(this.#plan);
  }

  /** `periods` holds pairs: a local time in seconds since 2000, and the offset from then on. The last marks the end. */
  setZone(periods: Float64Array): void {
    const { core } = this.#owner;
    checked(core.call.plan_set_zone(this.#plan, core.setScratch(new Uint8Array(periods.buffer))));
  }

  /** Stops at `to`, after about a megabyte, or before a row with a fault. */
  write(batch: Batch, from: number, to = batch.rows): Written {
    const { core } = this.#owner;
    const fault =
      FAULTS[checked(core.call.writer_write(this.#handle, batch.source, batch.start + from, batch.start + to))];
    return { next: core.integer(0) - batch.start, fault, column: core.integer(1) };
  }

  /** The output of the last `write`, valid until the next. */
  output(): Slice {
    const { core } = this.#owner;
    return new Slice(core, core.result(2), core.result(3));
  }

  bytes(): Uint8Array<ArrayBuffer> {
    return this.output().copy();
  }

  /** Where each of the rows just written ends in `bytes()`. */
  rowEnds(rows: number): Uint32Array {
    const { core } = this.#owner;
    return new Uint32Array(core.buffer, core.result(4), rows).slice();
  }

  values(): PackedValues {
    return new PackedValues(this.#owner.core);
  }

  /** The interpretations so far that deserve a warning, such as zero dates read as NULL. */
  notes(): [Note, Occurrences][] {
    const { core } = this.#owner;
    const figures = new Float64Array(core.buffer, present(core.call.writer_notes(this.#handle)), 2 * NOTES.length);
    return NOTES.map((note, at) => [note, { count: figures[2 * at] as number, line: figures[2 * at + 1] as number }]);
  }

  close(): void {
    this.#owner.release(this.#handle);
  }
}
