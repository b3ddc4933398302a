// Gives an import the rows of another connection's table or query.
import { invalidOption } from '../../base/error.js';
import { problemError } from '../../base/problem.js';
import { Batch } from '../../core/batch.js';
import { checksum } from '../../core/stateless.js';
import { rowLimit } from '../../formats/copy/dialect.js';
import type { RecordReader } from '../../formats/copy/records.js';
import { type SessionSettings, serverTraits } from '../catalog/session-settings.js';
import type { SelectedColumn } from '../export/selection.js';
import type { NewColumn } from '../import/create/create.js';
import type { Feed, FeedContext, ImportContext, RowOrigins } from '../import/feed.js';
import { createLayout, type Layout } from '../import/layout.js';
import { checkTransformed, isTransformed } from '../import/transform.js';
import type { Transaction } from '../transaction.js';
import type { LockGuard } from './lock-guard.js';
import { columnsToCreate, type Matched, matchColumns } from './match-columns.js';
import { neutralize } from './neutral-settings.js';
import { newTypes } from './new-types.js';
import { type ColumnPair, chooseRoute, isSentAsText, type Route } from './route.js';
import { type RowForm, RowPrinter, rowReader } from './row-printer.js';
import { type Side, sideOf } from './side.js';
import type { SourceFacts, SourceSide } from './source-side.js';
import { canWrap, sourceSql } from './source-sql.js';

export class TableFeed implements Feed {
  readonly totalBytes = undefined;
  bytes = 0;
  crc32c = 0;
  layout: Layout | undefined;
  knownTypes: Map<string, string> | undefined;
  readonly #context: ImportContext;
  readonly #source: SourceSide;
  readonly #guard: LockGuard;
  readonly #onColumns: ((names: string[]) => void) | undefined;
  #target!: Side;
  #facts!: SourceFacts;
  #created: Matched | undefined;
  #chunks!: AsyncGenerator<Uint8Array>;
  #records!: RecordReader;
  #printer!: RowPrinter;

  constructor(context: ImportContext, source: SourceSide, guard: LockGuard, onColumns?: (names: string[]) => void) {
    this.#context = context;
    this.#source = source;
    this.#guard = guard;
    this.#onColumns = onColumns;
  }

  async start(transaction: Transaction): Promise<void> {
    const { lease, options } = this.#context;
    this.#target = sideOf(lease, (settings) => transaction.set(settings), options.settings);
    await this.#source.begin(lease);
    await this.#guard.limitWaits(this.#source, this.#target);
    this.#facts = await this.#source.describe();
    await this.#guard.checkTruncate(this.#target);
  }

  async proposeColumns(): Promise<string[]> {
    const { options, warnings } = this.#context;
    this.#created = columnsToCreate(this.#facts.selection, this.#context);
    const { columns, targets } = this.#created;
    const keepsValues = (name: string) => !Object.hasOwn(options.set ?? {}, name) && !isTransformed(options, name);
    const names = targets.filter((name) => name !== null);
    const kept = names.filter(keepsValues);
    const sources = kept.map((name) => columns[targets.indexOf(name)] as SelectedColumn);
    const types = await newTypes(sources, this.#source, this.#target, warnings);
    this.knownTypes = new Map(kept.map((name, index) => [name, types[index] as string]));
    return names;
  }

  /** A transformed column gets the type of its results. */
  guessedColumns(): NewColumn[] {
    const names = this.#created?.targets.filter((name) => name !== null) ?? [];
    return names.filter((name) => isTransformed(this.#context.options, name)).map((name) => ({ name, type: 'text' }));
  }

  async open({ table, settings }: FeedContext): Promise<void> {
    const [context, facts] = [this.#context, this.#facts];
    const { columns, targets } = this.#created ?? matchColumns(facts.selection, table, context);
    const filled = createLayout(context, table, targets).columns;
    const constants = filled.filter(({ source }) => typeof source !== 'number');
    const pairs = filled.flatMap(({ source, column }): ColumnPair[] =>
      typeof source === 'number' ? [{ from: columns[source] as SelectedColumn, to: column }] : [],
    );
    if (pairs.length === 0) throw invalidOption('the source fills no column of the table');
    this.#onColumns?.(pairs.map(({ to }) => to.name));

    // A column that cannot be left out of the statement may have no binary form.
    const hasExtras = !canWrap(facts) && pairs.length < columns.length;
    const route = chooseRoute(pairs, {
      source: facts.settings,
      target: settings,
      table,
      options: hasExtras ? { ...context.options, wire: 'text' } : context.options,
      constants: constants.map(({ column }) => column),
      canPrint: canWrap(facts),
    });
    const sql = await this.#statement(pairs, route, settings);
    for (const { type } of table.columns) type.noNullElements = settings.array_nulls === 'off';

    const sourceOf = (index: number) => (hasExtras ? columns.indexOf((pairs[index] as ColumnPair).from) : index);
    const form: RowForm = {
      wire: route.name === 'text' ? 'text' : 'binary',
      width: hasExtras ? columns.length : pairs.length,
      maxRowBytes: rowLimit(context.options.maxRowBytes),
      server: serverTraits(facts.settings),
      cells: route.cells.map((type, index) => ({
        source: sourceOf(index),
        type: type === 'text' || pairs[index]?.from.type.known ? type : undefined,
      })),
    };
    const fromSource = pairs.map(({ to }, index) => ({
      column: to,
      source: sourceOf(index),
      holds: route.name === 'text' ? undefined : route.cells[index],
    }));
    this.layout = { columns: [...fromSource, ...constants], binary: route.name === 'passed' };
    checkTransformed(context.options, this.layout);
    this.#records = rowReader(context.owner, form);
    this.#printer = new RowPrinter(context.owner, form);
    this.#chunks = this.#source.read(context.owner, facts, sql, form.wire);
  }

  /** Also readies both sessions for the columns that travel as text. */
  async #statement(pairs: readonly ColumnPair[], route: Route, settings: SessionSettings): Promise<string> {
    const [source, facts] = [this.#source, this.#facts];
    const isText = (index: number) => route.cells[index] === 'text';
    const printing = await neutralize(
      pairs
        .filter((_, index) => isText(index))
        .map((pair) => ({ ...pair, transformed: isTransformed(this.#context.options, pair.to.name) })),
      { side: source, settings: facts.settings },
      { side: this.#target, settings },
      this.#context.warnings,
    );
    const wanted = pairs.map(({ from }, index) => ({
      column: from,
      print: route.name !== 'text' && isText(index) && !isSentAsText(from.type),
    }));
    const sql = sourceSql(facts, wanted, printing);
    await source.willChange(Object.keys(printing));
    return sql;
  }

  async next(): Promise<Batch | null> {
    for (;;) {
      const next = this.#records.next();
      if (next instanceof Batch) return next;
      if (next === 'done') return null;
      if (next !== 'needs input') throw problemError(this.#records.problem(next));
      const { value: chunk = null } = await this.#chunks.next();
      this.bytes += chunk?.length ?? 0;
      if (chunk) this.crc32c = checksum(chunk, this.crc32c);
      this.#records.push(chunk);
    }
  }

  origins(batch: Batch, from: number, to: number, withText: boolean): RowOrigins {
    return this.#printer.origins(batch, from, to, withText);
  }

  async restyle(): Promise<boolean> {
    return false;
  }

  close(): void {
    this.#source.stopReading();
  }
}
