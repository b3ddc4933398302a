// Gives an import the rows of another connection's table or query.

import { invalidOption } from '../../base/error.js';
import { rowLimit } from '../../formats/copy/dialect.js';
import type { TableReader } from '../../formats/table.js';
import { Meter } from '../../input/meter.js';
import type { Matcher } from '../../schema/matcher.js';
import type { SessionSettings } from '../catalog/session-settings.js';
import { serverTraits } from '../catalog/session-settings.js';
import { findColumn } from '../catalog/table.js';
import { nextBatch, serverRecords } from '../export/fetch.js';
import type { SelectedColumn } from '../export/selection.js';
import type { ImportContext, LoadContext } from '../import/context.js';
import { needsStage } from '../import/context.js';
import type { NewColumn } from '../import/create/sql.js';
import { nothingToCreate } from '../import/create/sql.js';
import { constantColumns } from '../import/layout.js';
import { isReadAsText, isTransformed } from '../import/options.js';
import type { ImportSource } from '../import/source.js';
import type { Wire } from '../options.js';
import type { ColumnPlan } from '../plan/plan.js';
import { isSentAsText, plan } from '../plan/plan.js';
import type { Transaction } from '../transaction.js';
import type { LockGuard } from './lock-guard.js';
import type { CopiedColumns } from './match-columns.js';
import { columnsToCreate, columnsToFill } from './match-columns.js';
import type { ColumnPair } from './neutral-settings.js';
import { neutralize } from './neutral-settings.js';
import { newTypes } from './new-types.js';
import { RowPrinter } from './row-printer.js';
import { type Side, sideOf } from './side.js';
import type { SourceFacts, SourceSide } from './source-side.js';
import { canWrap, sourceSql } from './source-sql.js';

type Pair = ColumnPair & { from: SelectedColumn; transformed: boolean };

export class ServerSource implements ImportSource {
  readonly meter = new Meter();
  /** A reject's text is a JSON array of values, so the header is a JSON array of the columns' names. */
  header: string | undefined;
  readonly #context: ImportContext;
  readonly #source: SourceSide;
  readonly #guard: LockGuard | undefined;
  #target!: Side;
  #facts!: SourceFacts;
  #created: CopiedColumns | undefined;

  /** A copy of several tables passes no `guard`, since it runs its own before the first table. */
  constructor(context: ImportContext, source: SourceSide, guard?: LockGuard) {
    this.#context = context;
    this.#source = source;
    this.#guard = guard;
  }

  async start(transaction: Transaction): Promise<void> {
    const { lease, options, warnings } = this.#context;
    this.#target = sideOf(lease, (settings) => transaction.set(settings), options.settings);
    await this.#source.begin(lease, warnings);
    await this.#guard?.limitWaits(this.#source, this.#target);
    this.#facts = await this.#source.describe();
    await this.#guard?.checkTruncate(this.#target);
  }

  #isSet(name: string): boolean {
    return Object.hasOwn(this.#context.options.set ?? {}, name);
  }

  async newColumns(existing?: readonly string[]): Promise<NewColumn[]> {
    const { options, warnings } = this.#context;
    const { columns, targets } = columnsToCreate(this.#facts.selection, this.#context, existing);
    if (!existing) this.#created = { columns, targets };
    const names = targets.filter((name) => name !== null);
    if (names.length === 0 && !existing) throw nothingToCreate();
    const kept = names.filter((name) => !this.#isSet(name) && !isTransformed(options, name));
    const sources = kept.map((name) => columns[targets.indexOf(name)] as SelectedColumn);
    const types = await newTypes(sources, this.#source, this.#target, warnings);
    return names.map((name) => ({ name, type: types[kept.indexOf(name)] ?? 'text' }));
  }

  async open(matcher: Matcher, target: LoadContext | undefined): Promise<TableReader> {
    const context = target as LoadContext;
    const { owner, table, settings, options } = context;
    const facts = this.#facts;
    const { columns, targets } = this.#created ?? columnsToFill(facts.selection, matcher, context);
    const pairs = targets.flatMap((name, at): Pair | [] => {
      if (name === null || this.#isSet(name)) return [];
      return {
        from: columns[at] as SelectedColumn,
        to: findColumn(table.columns, name),
        transformed: isReadAsText(options, name) || !!(options.deleteMissing && context.identifying?.includes(name)),
      };
    });
    if (pairs.length === 0) throw invalidOption('the source fills no column of the table');
    this.header = JSON.stringify(pairs.map(({ to }) => to.name));

    // A column that cannot be left out of the statement may have no binary form.
    const hasExtras = !canWrap(facts) && pairs.length < columns.length;
    const planned = plan({
      columns: [...pairs, ...constantColumns(table, options).map(({ column }) => ({ to: column }))],
      wire: hasExtras ? 'text' : options.wire === 'text' ? 'text' : 'auto',
      source: { settings: facts.settings, canPrint: canWrap(facts) },
      target: { settings, table, staged: needsStage(context) },
    });
    const holds = pairs.map((_, at) => (planned.columns[at] as ColumnPlan).holds);
    const wire = planned.fetch;
    const sqlFor = await this.#statement(pairs, holds, wire, settings);
    for (const { type } of table.columns) type.noNullElements = settings.array_nulls === 'off';

    const cellOf = (at: number) => (hasExtras ? columns.indexOf((pairs[at] as Pair).from) : at);
    const names = (hasExtras ? columns : pairs.map(({ from }) => from)).map(({ name }) => name);
    const maxRowBytes = rowLimit(options.maxRowBytes);
    const cells = holds.map((type, at) => ({
      source: cellOf(at),
      type: type === 'text' || pairs[at]?.from.type.known ? type : undefined,
    }));
    const printer = new RowPrinter(owner, { wire, names, maxRowBytes, server: serverTraits(facts.settings), cells });
    const fields = pairs.map(({ to }, at) => ({
      name: to.name,
      cell: cellOf(at),
      holds: wire === 'text' ? undefined : holds[at],
    }));
    const schema = { fields, binary: planned.passes };
    const records = serverRecords(owner, wire, names, maxRowBytes);
    const fetch = this.#source.fetch(owner, facts.selection, sqlFor, wire);
    const read = async () => this.meter.count(await fetch());
    return {
      schema,
      async next() {
        const batch = await nextBatch(records, read);
        return batch && { batch, schema, origins: (some, withText) => printer.origins(some, withText) };
      },
      chooseTypes: (wanted) => wanted.map(({ name }) => ({ type: findColumn(table.columns, name).type.name })),
    };
  }

  /** Makes the source's statement, and prepares both sessions' settings for the columns that travel as text. */
  async #statement(
    pairs: readonly Pair[],
    holds: readonly ColumnPlan['holds'][],
    wire: Wire,
    settings: SessionSettings,
  ): Promise<(range?: string) => string> {
    const source = this.#source;
    const facts = this.#facts;
    const printing = await neutralize(
      pairs.filter((_, at) => holds[at] === 'text'),
      { side: source, settings: facts.settings },
      { side: this.#target, settings },
      this.#context.warnings,
    );
    const wanted = pairs.map(({ from }, at) => ({
      column: from,
      print: wire === 'binary' && holds[at] === 'text' && !isSentAsText(from.type),
    }));
    await source.willChange(Object.keys(printing));
    return (range) => sourceSql(facts, wanted, printing, range);
  }

  close(): void {
    this.#source.stopReading();
  }
}
