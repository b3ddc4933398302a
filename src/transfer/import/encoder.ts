// Turns batches into pieces, and chooses the wire for each. Rows go as binary for as long as the
// core is sure of every value. From one that it is not sure of, they go as text for the server to
// judge, and binary is tried again later, each time after twice as many rows.
import { CopyError, invalidOption } from '../../base/error.js';
import { valueProblem } from '../../codec/errors.js';
import { isTextKind, noBinaryForm } from '../../codec/types.js';
import type { Batch } from '../../core/batch.js';
import type { Fault } from '../../core/faults.js';
import { FREE_TEXT } from '../../core/kinds.js';
import { Writer } from '../../core/writer.js';
import type { Wire } from '../options.js';
import { readingDiffersBy, serverTraits } from '../session-settings.js';
import type { Feed, LoadContext } from './feed.js';
import type { FilledColumn, Layout } from './layout.js';
import type { Loader } from './piece.js';
import { zonePeriods } from './zone.js';

const FIRST_TEXT_ROWS = 2048;
// After this many rows of binary, an odd value is a new event, and not the last one going on.
const CALM_ROWS = 50_000;
// Of text columns alone, binary spares the server only its search for the field's end.
const LONG_FIELD_BYTES = 32;

export class Encoder {
  readonly rowsBy: Record<Wire, number> = { text: 0, binary: 0 };
  /** The wire that was chosen, whether or not any row took it. */
  planned: Wire = 'text';
  readonly #context: LoadContext;
  readonly #feed: Feed;
  readonly #loader: Loader;
  readonly #inserts: boolean;
  #layout: Layout | undefined;
  #writers: Partial<Record<Wire, Writer>> = {};
  #zone: Float64Array | undefined;
  #textRowsLeft = 0;
  #nextTextRows = FIRST_TEXT_ROWS;
  #binaryRun = 0;

  /** With `inserts`, both wires use the binary format's framing, from which arrays are made. */
  constructor(context: LoadContext, feed: Feed, loader: Loader, inserts: boolean) {
    this.#context = context;
    this.#feed = feed;
    this.#loader = loader;
    this.#inserts = inserts;
  }

  /** Whether something could tell one COPY from several. */
  get #mustNotSplit(): boolean {
    const { seesStatements, selfReferences } = this.#context.table;
    return seesStatements || !!selfReferences;
  }

  #choose(layout: Layout, batch: Batch | undefined): Wire {
    const { options, settings } = this.#context;
    const { wire = 'auto' } = options;
    const columns = layout.columns.map(({ column }) => column);
    if (
      layout.binary &&
      (wire === 'text' || layout.columns.some(({ source }) => typeof source !== 'number' && !this.#known(layout)))
    ) {
      throw invalidOption(
        "a binary file can travel only as binary, and takes set only where the core knows every column's type",
      );
    }
    const obstacle = columns.find(({ type }) =>
      layout.binary ? this.#inserts && (!type.known || type.array) : !type.known || readingDiffersBy(type, settings),
    );
    if (obstacle && (wire === 'binary' || layout.binary)) {
      const setting = obstacle.type.known && !layout.binary && readingDiffersBy(obstacle.type, settings);
      const hint = layout.binary
        ? 'Load it from text or CSV.'
        : `${setting ? `Under this session's ${setting}, only the server can read it. ` : ''}Use wire: 'auto'.`;
      throw noBinaryForm(obstacle.name, obstacle.type.name, hint);
    }
    if (layout.binary || wire !== 'auto') return wire === 'text' ? 'text' : 'binary';
    if (obstacle || this.#mustNotSplit) return 'text';
    const longFields =
      batch &&
      batch.rows > 1 &&
      batch.offset(batch.rows - 1) - batch.offset(0) >= LONG_FIELD_BYTES * batch.width * (batch.rows - 1);
    return longFields || columns.some(({ type }) => type.array || !isTextKind(type)) ? 'binary' : 'text';
  }

  #known(layout: Layout): boolean {
    return layout.columns.every(({ column, source }) => typeof source === 'number' || column.type.known);
  }

  /** Throws, before any data moves, if the columns cannot travel as the caller asked. */
  plan(layout: Layout, batch?: Batch): void {
    if (layout.columns.length === 0)
      throw new CopyError('the source fills no column of the table', { code: 'INVALID_OPTION' });
    this.planned = this.#choose(layout, batch);
    if (!batch) return;
    for (const writer of Object.values(this.#writers)) writer.close();
    this.#writers = {};
    this.#layout = layout;
  }

  #writer(layout: Layout, wire: Wire): Writer {
    const { owner, settings } = this.#context;
    const planned = ({ column: { type }, source, local }: FilledColumn) => {
      const typed = wire === 'binary' && !(this.#inserts && type.array);
      return { source, local, type: typed ? type : FREE_TEXT, holdsText: typeof source !== 'number' };
    };
    const format = wire === 'binary' || this.#inserts ? 'binary' : 'text';
    const create = () => {
      const columns = layout.columns.map(planned);
      const writer = new Writer(owner, {
        format,
        delimiter: '\t',
        null: '\\N',
        columns,
        server: serverTraits(settings),
        verbatim: true,
      });
      if (this.#zone) writer.setZone(this.#zone);
      return writer;
    };
    this.#writers[wire] ??= create();
    return this.#writers[wire];
  }

  /** Returns how many of the batch's rows it dealt with: all, unless the feed will give the rest again. */
  async encode(batch: Batch): Promise<number> {
    const layout = this.#feed.layout as Layout;
    if (layout !== this.#layout) this.plan(layout, batch);
    const withText = this.#loader.splitsPieces || layout.columns.some(({ column }) => column.serverJudges);
    for (let from = 0; from < batch.rows; ) {
      const wire = this.#textRowsLeft > 0 ? 'text' : this.planned;
      const writer = this.#writer(layout, wire);
      const { next, fault, column } = writer.write(batch, from);
      const filled = layout.columns[column] as FilledColumn;
      const needsServer = fault && this.#needsServer(fault, filled);
      // A short source with one odd value is one statement, not two.
      const startOver =
        needsServer && this.rowsBy.binary + this.rowsBy.text === 0 && this.#context.options.wire !== 'binary';
      if (next > from && !startOver) {
        const rows = next - from;
        const [bytes, rowEnds] = [writer.bytes(), this.#loader.splitsPieces ? writer.rowEnds(rows) : undefined];
        this.#count(wire, rows);
        await this.#loader.send({
          layout,
          wire,
          bytes,
          rows,
          rowEnds,
          origins: this.#feed.origins(batch, from, next, withText),
        });
        from = next;
      }
      if (!fault) continue;
      if (needsServer && (await this.#turnToServer(fault))) continue;
      if (typeof filled.source === 'number' && (await this.#feed.restyle(fault, batch, next, filled.source)))
        return next;
      await this.#refuse(fault, filled, batch, from++);
    }
    return batch.rows;
  }

  #count(wire: Wire, rows: number): void {
    this.rowsBy[wire] += rows;
    if (wire === 'text') this.#textRowsLeft -= rows;
    else this.#binaryRun += rows;
  }

  /** The core's refusal of a scalar is the server's too. Versions differ on malformed arrays. */
  #needsServer(fault: Fault, { column }: FilledColumn): boolean {
    return fault === 'UNSURE' || fault === 'NEEDS_ZONE' || (!!column.type.array && fault !== 'OTHER_DECIMAL_MARK');
  }

  /** False if the value cannot be put to the server. */
  async #turnToServer(fault: Fault): Promise<boolean> {
    const { lease, settings, options } = this.#context;
    const sent = this.rowsBy.binary + this.rowsBy.text;
    if (this.#mustNotSplit && !this.#loader.splitsPieces && sent > 0) return false;
    // Fetching the zone's rules costs more than a few rows of text do.
    if (fault === 'NEEDS_ZONE' && (sent >= FIRST_TEXT_ROWS || options.wire === 'binary')) {
      await this.#loader.pause();
      this.#zone = await zonePeriods(lease, settings.TimeZone);
      this.#writers.binary?.setZone(this.#zone);
      return true;
    }
    if (this.#binaryRun >= CALM_ROWS) this.#nextTextRows = FIRST_TEXT_ROWS;
    this.#textRowsLeft = this.#mustNotSplit ? Infinity : this.#nextTextRows;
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
