// Encodes batches as pieces of COPY data for a loader. Where the plan says binary, rows go in binary for as long as the
// core is sure of every value. At a value that it is unsure of, the rows switch to text, which the server parses.
// Binary is tried again later, and each run of text is twice as long as the one before.

import { BufferPool } from '../../base/buffer-pool.js';
import { invalidOption } from '../../base/error.js';
import type { Batch } from '../../core/batch.js';
import type { Fault } from '../../core/faults.js';
import { type CoreType, FREE_TEXT } from '../../core/kinds.js';
import type { PlannedColumn } from '../../core/plan.js';
import type { Slice } from '../../core/slice.js';
import { Writer } from '../../core/writer.js';
import type { Part } from '../../formats/table.js';
import { closeWithNotes } from '../../schema/notes.js';
import { valueProblem } from '../../schema/value-faults.js';
import { serverTraits } from '../catalog/session-settings.js';
import { mustNotSplit } from '../catalog/table.js';
import { zonePeriods } from '../catalog/zone.js';
import type { Wire } from '../options.js';
import type { PlanInput } from '../plan/plan.js';
import { plan } from '../plan/plan.js';
import type { BinaryForms } from './constants.js';
import type { LoadContext } from './context.js';
import type { FilledColumn, Layout } from './layout.js';
import { isAlwaysNull, isStagedAsText } from './layout.js';
import type { Loader, Piece } from './piece.js';

import { lookupProblem } from './rejects.js';

const FIRST_TEXT_ROWS = 2048;
// After this many rows in binary, the next run of text starts again at the shortest length.
const BACKOFF_RESET_ROWS = 50_000;
const LONG_FIELD_BYTES = 32;
// Its binary form is the bytes themselves, so it can carry that of any type.
const BYTEA: CoreType = { ...FREE_TEXT, kind: 'bytea' };
const ROW_NUMBER: PlannedColumn = { source: { constant: '0' }, type: { ...FREE_TEXT, kind: 'int4' }, holdsText: true };

interface EncoderSetup {
  /**
   * Set for a stage. Both wires then use the binary format's framing, and each row begins with fields for the stage to
   * fill in.
   */
  staged: { masks: boolean; textOnly: boolean } | undefined;
  binaryForms: BinaryForms;
}

/**
 * Whether only the server can decide on the value. A scalar that the core refuses, the server refuses too. But server
 * versions differ on malformed arrays, which the text wire passes on unparsed.
 */
const needsServer = (fault: Fault, { column }: FilledColumn, wire: Wire): boolean =>
  fault === 'UNSURE' ||
  fault === 'NEEDS_ZONE' ||
  (!!column.type.array && wire !== 'text' && fault !== 'OTHER_DECIMAL_MARK');

/** Whether the batch's rows are, byte for byte, what binary COPY must be sent. */
const isReady = ({ binary, columns }: Layout, { width }: Batch): boolean =>
  binary && columns.length === width && columns.every(({ source, holds }, at) => source === at && holds !== 'text');

function hasLongFields(batch: Batch | undefined): boolean {
  if (!batch || batch.rows < 2) return false;
  const rows = batch.rows - 1;
  return batch.offset(rows) - batch.offset(0) >= LONG_FIELD_BYTES * batch.width * rows;
}

export class Encoder {
  readonly #context: LoadContext;
  readonly #loader: Loader;
  readonly #setup: EncoderSetup;
  readonly #buffers = new BufferPool();
  readonly #rowsBy: Record<Wire, number> = { text: 0, binary: 0 };
  /** The wire that was chosen, whether or not any row took it. */
  #planned: Wire = 'text';
  #layout: Layout | undefined;
  #writers: Partial<Record<Wire, Writer>> = {};
  #zone: Float64Array | undefined;
  #textRowsLeft = 0;
  #nextTextRows = FIRST_TEXT_ROWS;
  #binaryRun = 0;

  constructor(context: LoadContext, loader: Loader, setup: EncoderSetup) {
    this.#context = context;
    this.#loader = loader;
    this.#setup = setup;
  }

  /** The wire that most rows took. */
  get mainWire(): Wire {
    const { binary, text } = this.#rowsBy;
    if (binary === text) return this.#planned;
    return binary > text ? 'binary' : 'text';
  }

  get #rowsSent(): number {
    return this.#rowsBy.binary + this.#rowsBy.text;
  }

  /** Throws, before any data moves, if the columns cannot travel as the caller asked. */
  plan(layout: Layout, batch?: Batch): void {
    if (layout.columns.length === 0) throw invalidOption('the source fills no column of the table');
    const { options, settings, table } = this.#context;
    const request: PlanInput = {
      columns: layout.columns
        .filter((filled) => !isAlwaysNull(filled) && !filled.isLookedUp)
        .map(({ column }) => ({ to: column })),
      wire: this.#setup.staged?.textOnly ? 'text' : options.wire,
      target: { settings, table, staged: !!this.#setup.staged },
      cells: { binary: layout.binary, long: hasLongFields(batch), markDefaults: !!layout.defaultMarker },
    };
    // Cells with `holds` come from another server, and the copy's plan has already chosen their form.
    this.#planned = layout.binary && layout.columns.some(({ holds }) => holds) ? 'binary' : plan(request).send;
    if (!batch) return;
    this.closeWriters();
    this.#layout = layout;
  }

  closeWriters(): void {
    for (const writer of Object.values(this.#writers)) closeWithNotes(writer, this.#context.warnings);
    this.#writers = {};
  }

  #plannedColumn(filled: FilledColumn, layout: Layout, wire: Wire): PlannedColumn {
    const { column, source, spelling, fallback, holds } = filled;
    const { staged, binaryForms } = this.#setup;
    if (typeof holds === 'object') return { source, type: holds };
    const constant = binaryForms.get(column);
    if (constant !== undefined) return { source: { constant }, type: BYTEA, holdsText: true };
    const asText = staged ? isStagedAsText(filled, layout, wire) : wire === 'text';
    const holdsText = typeof source !== 'number' || holds === 'text';
    const type = (!staged && column.type.sendable) || column.type;
    return { source, spelling, fallback, type: asText ? FREE_TEXT : type, holdsText };
  }

  /** The row's number and its mask, as stage/stage.ts describes them. */
  #leadingColumns({ columns }: Layout): PlannedColumn[] {
    const { staged } = this.#setup;
    if (!staged?.masks) return staged ? [ROW_NUMBER] : [];
    const filled = new Set(columns.map(({ column }) => column));
    const constant = this.#context.table.columns.map((column) => Number(filled.has(column))).join('');
    return [ROW_NUMBER, { source: { constant }, type: FREE_TEXT, holdsText: true }];
  }

  #createWriter(layout: Layout, wire: Wire): Writer {
    const { owner, settings } = this.#context;
    const writer = new Writer(owner, {
      format: this.#setup.staged ? 'binary' : wire,
      delimiter: '\t',
      null: '\\N',
      columns: [
        ...this.#leadingColumns(layout),
        ...layout.columns.map((one) => this.#plannedColumn(one, layout, wire)),
      ],
      server: serverTraits(settings),
      verbatim: true,
    });
    if (this.#zone) writer.setZone(this.#zone);
    return writer;
  }

  async encode(part: Part, layout: Layout): Promise<void> {
    const { batch } = part;
    const { staged } = this.#setup;
    if (layout !== this.#layout) this.plan(layout, batch);
    if (!staged && isReady(layout, batch)) return this.#send(part, batch.input(), 'binary');
    const leading = staged ? 1 + Number(staged.masks) : 0;

    for (let from = 0; from < batch.rows; ) {
      const wire = this.#textRowsLeft > 0 && !layout.binary ? 'text' : this.#planned;
      this.#writers[wire] ??= this.#createWriter(layout, wire);
      const writer = this.#writers[wire];
      const { next, fault, column } = writer.write(batch, from);
      const filled = layout.columns[column - leading] as FilledColumn;
      // A binary file has no text to turn to.
      const forServer = !!fault && !layout.binary && needsServer(fault, filled, wire);
      // A short source with one odd value is one statement, not two.
      const startOver = forServer && this.#rowsSent === 0 && this.#context.options.wire !== 'binary';
      if (next > from && !startOver) {
        const rowEnds = staged ? writer.rowEnds(next - from) : undefined;
        await this.#send({ ...part, batch: batch.slice(from, next) }, writer.output(), wire, rowEnds);
        from = next;
      }
      if (!fault || (forServer && (await this.#fallBack(fault)))) continue;
      await this.#refuse(fault, filled, { ...part, batch: batch.slice(from, ++from) });
    }
  }

  #send({ batch, origins }: Part, output: Slice, wire: Wire, rowEnds?: Piece['rowEnds']): Promise<void> {
    const layout = this.#layout as Layout;
    const { rows } = batch;
    this.#rowsBy[wire] += rows;
    if (wire === 'text') this.#textRowsLeft -= rows;
    else this.#binaryRun += rows;

    const { bytes, recycle } = this.#buffers.copyOf(output.view());
    // The server would quote a value as it was rewritten, and not as the file has it.
    const mayBeQuoted = ({ column, spelling }: FilledColumn) =>
      column.serverChecks || (wire === 'text' && !!spelling && !spelling.times?.onlyZones);
    const withText = this.#loader.needsText ?? layout.columns.some(mayBeQuoted);
    return this.#loader.send({ layout, wire, rows, bytes, recycle, rowEnds, origins: origins(batch, withText) }, batch);
  }

  /**
   * Prepares to retry a value that the core cannot encode: fetches the zone's rules, or switches to text. False if
   * neither is possible.
   */
  async #fallBack(fault: Fault): Promise<boolean> {
    const { lease, settings, options, table } = this.#context;
    const sent = this.#rowsSent;
    const isOneStatement = mustNotSplit(table) && !this.#setup.staged;
    if (isOneStatement && sent > 0) return false;
    // Fetching the zone's rules costs more than a few rows of text do.
    if (fault === 'NEEDS_ZONE' && (sent >= FIRST_TEXT_ROWS || options.wire === 'binary')) {
      await this.#loader.endCopy();
      this.#zone = await zonePeriods(lease, settings.TimeZone);
      this.#writers.binary?.setZone(this.#zone);
      return true;
    }
    if (this.#binaryRun >= BACKOFF_RESET_ROWS) this.#nextTextRows = FIRST_TEXT_ROWS;
    this.#textRowsLeft = isOneStatement ? Infinity : this.#nextTextRows;
    this.#nextTextRows *= 2;
    this.#binaryRun = 0;
    return true;
  }

  async #refuse(fault: Fault, { column, source, spelling, isLookedUp }: FilledColumn, part: Part): Promise<void> {
    const { batch } = part;
    const origins = part.origins(batch, true);
    const constant = typeof source !== 'number';
    const line = origins.line(0);
    const value = constant ? source.constant : batch.cell(0, source);
    const found = valueProblem(fault, column, line, value, spelling);
    const by = isLookedUp && this.#context.options.lookup?.[column.name]?.by;
    const problem = by ? { ...lookupProblem(column.name, by, found.value ?? '', 0), line } : found;
    if (problem.code === 'NEEDS_SERVER')
      problem.hint = "It would need a second COPY, which this table could notice. Use wire: 'auto'.";
    // A bad value from `set` would fail every row, and a row that only the server could check is not known to be bad.
    // Neither may be a reject.
    const fatal = constant || problem.code === 'NEEDS_SERVER' || problem.code === 'AMBIGUOUS_FILE';
    await this.#loader.refuse({ problem, text: origins.text(0), fatal, cells: { part, unfinished: [column.name] } });
  }
}
