// Turns batches into pieces, and chooses the wire for each. Rows go as binary for as long as the
// core is sure of every value. From one that it is not sure of, they go as text for the server to
// judge, and binary is tried again later, each time after twice as many rows.
import { invalidOption } from '../../base/error.js';
import type { Batch } from '../../core/batch.js';
import type { Fault } from '../../core/faults.js';
import { type CoreType, FREE_TEXT } from '../../core/kinds.js';
import type { PlannedColumn } from '../../core/plan.js';
import { Writer } from '../../core/writer.js';
import { valueProblem } from '../../schema/value-faults.js';
import { serverTraits } from '../catalog/session-settings.js';
import { mustNotSplit } from '../catalog/table.js';
import { zonePeriods } from '../catalog/zone.js';
import type { Wire } from '../options.js';
import { chooseWire } from './choose-wire.js';
import type { BinaryForms } from './constants.js';
import type { Feed, LoadContext } from './feed.js';
import type { FilledColumn, Layout } from './layout.js';
import type { Loader, Piece } from './piece.js';
import type { Transformer } from './transform.js';

const FIRST_TEXT_ROWS = 2048;
// After this many rows of binary, an odd value is a new event, and not the last one going on.
const CALM_ROWS = 50_000;
// Its binary form is the bytes themselves, so it can carry that of any type.
const BYTEA: CoreType = { ...FREE_TEXT, kind: 'bytea' };

interface EncoderSetup {
  /** Both wires then use the binary format's framing, from which an INSERT's arrays are made. */
  inserts: boolean;
  binaryForms: BinaryForms;
  transformer: Transformer | undefined;
}

/** The core's refusal of a scalar is the server's too. Versions differ on malformed arrays. */
const needsServer = (fault: Fault, { column }: FilledColumn): boolean =>
  fault === 'UNSURE' || fault === 'NEEDS_ZONE' || (!!column.type.array && fault !== 'OTHER_DECIMAL_MARK');

/** Whether the batch's rows are, byte for byte, what binary COPY must be sent. */
const isReady = ({ binary, columns }: Layout, { width }: Batch): boolean =>
  binary && columns.length === width && columns.every(({ source, holds }, at) => source === at && holds !== 'text');

export class Encoder {
  readonly #context: LoadContext;
  readonly #feed: Feed;
  readonly #loader: Loader;
  readonly #setup: EncoderSetup;
  readonly #rowsBy: Record<Wire, number> = { text: 0, binary: 0 };
  /** The wire that was chosen, whether or not any row took it. */
  #planned: Wire = 'text';
  #layout: Layout | undefined;
  #writers: Partial<Record<Wire, Writer>> = {};
  #zone: Float64Array | undefined;
  #textRowsLeft = 0;
  #nextTextRows = FIRST_TEXT_ROWS;
  #binaryRun = 0;

  constructor(context: LoadContext, feed: Feed, loader: Loader, setup: EncoderSetup) {
    this.#context = context;
    this.#feed = feed;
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
    this.#planned = chooseWire(this.#context, layout, this.#setup.inserts, batch);
    if (!batch) return;
    for (const writer of Object.values(this.#writers)) writer.close();
    this.#writers = {};
    this.#layout = layout;
  }

  #plannedColumn({ column, source, local, fallback, holds }: FilledColumn, wire: Wire): PlannedColumn {
    if (typeof holds === 'object') return { source, type: holds };
    const { inserts, binaryForms } = this.#setup;
    const constant = binaryForms.get(column);
    if (constant !== undefined) return { source: { constant }, type: BYTEA, holdsText: true };
    const typed = wire === 'binary' && !(inserts && column.type.array);
    const holdsText = typeof source !== 'number' || holds === 'text';
    return { source, local, fallback, type: typed ? column.type : FREE_TEXT, holdsText };
  }

  #createWriter(layout: Layout, wire: Wire): Writer {
    const { owner, settings } = this.#context;
    const writer = new Writer(owner, {
      format: this.#setup.inserts ? 'binary' : wire,
      delimiter: '\t',
      null: '\\N',
      columns: layout.columns.map((filled) => this.#plannedColumn(filled, wire)),
      server: serverTraits(settings),
      verbatim: true,
    });
    if (this.#zone) writer.setZone(this.#zone);
    return writer;
  }

  /** Returns how many of the batch's rows it dealt with: all, unless the feed will give the rest again. */
  async encode(batch: Batch): Promise<number> {
    const layout = this.#feed.layout as Layout;
    if (layout !== this.#layout) this.plan(layout, batch);
    const { transformer } = this.#setup;
    if (!transformer && !this.#loader.splitsPieces && isReady(layout, batch)) {
      await this.#send(batch.input(), undefined, 'binary', batch, 0, batch.rows);
      return batch.rows;
    }
    if (!transformer) return this.#encodeRows(batch, 0, batch.rows);
    let from = 0;
    for (const { to, problem } of transformer.slices(batch, layout)) {
      from = await this.#encodeRows(batch, from, to);
      if (from < to) {
        transformer.rewind(from);
        break;
      }
      if (problem) await this.#loader.refuse({ problem, text: this.#feed.origins(batch, to, ++from, true).text(0) });
    }
    return from;
  }

  async #encodeRows(batch: Batch, first: number, to: number): Promise<number> {
    const layout = this.#layout as Layout;
    for (let from = first; from < to; ) {
      const wire = this.#textRowsLeft > 0 ? 'text' : this.#planned;
      this.#writers[wire] ??= this.#createWriter(layout, wire);
      const writer = this.#writers[wire];
      const { next, fault, column } = writer.write(batch, from, to);
      const filled = layout.columns[column] as FilledColumn;
      // A binary file has no text to turn to.
      const forServer = !!fault && !layout.binary && needsServer(fault, filled);
      // A short source with one odd value is one statement, not two.
      const startOver = forServer && this.#rowsSent === 0 && this.#context.options.wire !== 'binary';
      if (next > from && !startOver) {
        const rowEnds = this.#loader.splitsPieces ? writer.rowEnds(next - from) : undefined;
        await this.#send(writer.bytes(), rowEnds, wire, batch, from, next);
        from = next;
      }

      if (!fault) continue;
      if (forServer && (await this.#turnToServer(fault))) continue;
      const restyled =
        typeof filled.source === 'number' && (await this.#feed.restyle(fault, batch, next, filled.source));
      if (restyled) return next;
      await this.#refuse(fault, filled, batch, from++);
    }
    return to;
  }

  #send(
    bytes: Uint8Array,
    rowEnds: Piece['rowEnds'],
    wire: Wire,
    batch: Batch,
    from: number,
    to: number,
  ): Promise<void> {
    const layout = this.#layout as Layout;
    const rows = to - from;
    this.#rowsBy[wire] += rows;
    if (wire === 'text') this.#textRowsLeft -= rows;
    else this.#binaryRun += rows;

    const withText = this.#loader.splitsPieces || layout.columns.some(({ column }) => column.serverJudges);
    return this.#loader.send({
      layout,
      wire,
      rows,
      bytes,
      rowEnds,
      origins: this.#feed.origins(batch, from, to, withText),
    });
  }

  /** False if the value cannot be put to the server. */
  async #turnToServer(fault: Fault): Promise<boolean> {
    const { lease, settings, options, table } = this.#context;
    const sent = this.#rowsSent;
    if (mustNotSplit(table) && !this.#loader.splitsPieces && sent > 0) return false;
    // Fetching the zone's rules costs more than a few rows of text do.
    if (fault === 'NEEDS_ZONE' && (sent >= FIRST_TEXT_ROWS || options.wire === 'binary')) {
      await this.#loader.pause();
      this.#zone = await zonePeriods(lease, settings.TimeZone);
      this.#writers.binary?.setZone(this.#zone);
      return true;
    }
    if (this.#binaryRun >= CALM_ROWS) this.#nextTextRows = FIRST_TEXT_ROWS;
    this.#textRowsLeft = mustNotSplit(table) ? Infinity : this.#nextTextRows;
    this.#nextTextRows *= 2;
    this.#binaryRun = 0;
    return true;
  }

  async #refuse(fault: Fault, { column, source }: FilledColumn, batch: Batch, row: number): Promise<void> {
    const origins = this.#feed.origins(batch, row, row + 1, true);
    const constant = typeof source !== 'number';
    const problem = valueProblem(fault, column, origins.line(0), constant ? source.constant : batch.cell(row, source));
    if (problem.code === 'NEEDS_SERVER')
      problem.hint = "It would need a second COPY, which this table could notice. Use wire: 'auto'.";
    // No row could pass with a bad value from `set`, and a row that only we cannot judge is not bad.
    await this.#loader.refuse({ problem, text: origins.text(0), fatal: constant || problem.code === 'NEEDS_SERVER' });
  }
}
