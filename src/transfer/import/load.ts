// Loads a reader's rows into an existing table: chooses the loader, and then lays out, encodes and sends each batch.

import { isBad, type Part, type Schema, type TableReader } from '../../formats/table.js';
import type { Matcher } from '../../schema/matcher.js';
import { type Target, tableMatcher } from '../../schema/target.js';
import type { TargetColumn } from '../catalog/table.js';
import { inOrder } from '../transaction.js';
import { checkConstants } from './constants.js';
import { type LoadContext, needsStage } from './context.js';
import { CopyLoader } from './copy-loader.js';
import { planDeferredChecks } from './deferred.js';
import { Encoder } from './encoder.js';
import { createLayout, type Layout } from './layout.js';
import { targetOf } from './match.js';
import { MissingKeys } from './missing-keys.js';
import type { ImportResult } from './options.js';
import type { Counts, Loader } from './piece.js';
import { findLaggingSequences, type SequenceLag } from './sequences.js';
import type { StageLoader } from './stage/stage-loader.js';
import { withTimeRulesInSet, withTimes } from './steps/times.js';
import type { LoadSetup } from './table-run.js';

export interface Loaded {
  /** A row that waits for a later source of a sync is added when it is written. */
  counts: Counts;
  facts: Pick<ImportResult, 'read' | 'returned' | 'wire'>;
  /** The part of `read` that `filter` left out. */
  filtered: number;
  /** The sequences that are now behind their columns. */
  lags: SequenceLag[];
  target: LoadContext;
  /** With `checksLater`: the statement that checks the deferred constraints. */
  finalCheck: string | undefined;
  /** Commits a parallel import, whose rows are in several transactions. */
  commit: (() => Promise<void>) | undefined;
}

export class Load {
  readonly #context: LoadContext;
  readonly #setup: LoadSetup;
  #stage: StageLoader | undefined;
  #loader: Loader | undefined;
  readonly #filled = new Set<TargetColumn>();
  #current: { schema: Schema; layout: Layout } | undefined;

  private constructor(context: LoadContext, setup: LoadSetup) {
    this.#context = context;
    this.#setup = setup;
  }

  static async begin(context: LoadContext, setup: LoadSetup): Promise<Load> {
    const load = new Load(context, setup);
    if (needsStage(context)) await load.#openStage();
    return load;
  }

  async #openStage(): Promise<void> {
    this.#stage = await (await import('./on-demand.js')).StageLoader.open(this.#context, this.#setup);
  }

  /** The table, as a source's reader must see it. */
  target(): Promise<Target> {
    return targetOf(this.#context, this.#stage?.lookups ?? []);
  }

  async matcher(): Promise<Matcher> {
    return tableMatcher(await this.target());
  }

  /** Ends any open COPY, so that a query can run. */
  readonly endCopy = async (): Promise<void> => this.#loader?.endCopy();

  #layoutOf(schema: Schema): Layout {
    if (this.#current?.schema !== schema) this.#current = { schema, layout: createLayout(this.#context, schema) };
    return this.#current.layout;
  }

  async #encode(encoder: Encoder, missing: MissingKeys, part: Part): Promise<void> {
    const whole = this.#layoutOf(part.schema);
    for (let from = 0; from < part.batch.rows; ) {
      const rest = part.batch.slice(from);
      const run = part.schema.keyed ? await missing.nextRun(rest, whole) : undefined;
      const batch = rest.slice(0, run?.rows);
      const layout = run?.layout ?? whole;
      from += batch.rows;
      if (run?.problem) {
        const origins = part.origins(batch, true);
        for (let row = 0; row < batch.rows; row++)
          await this.#loader?.refuse({ problem: { ...run.problem, line: origins.line(row) }, text: origins.text(row) });
        continue;
      }
      for (const { column } of layout.columns) this.#filled.add(column);
      await encoder.encode({ ...part, batch }, layout);
    }
  }

  /** Chooses the loader: a stage, one COPY on each of several connections, or one COPY. Code that few need loads on first use. */
  async #plan(reader: TableReader) {
    const context = this.#context;
    const { connections, rebuildsIndexes, checksLater } = this.#setup;
    // Only its first rows show whether a source of JavaScript rows has keys.
    const first = context.table.selfReferences && !this.#stage && !reader.schema ? await reader.next() : undefined;
    const schema = first && !isBad(first) ? first.schema : reader.schema;
    // Rows with other keys may need another COPY, and a row that refers to a later one would then lack its parent.
    if (context.table.selfReferences && schema?.keyed && !this.#stage) await this.#openStage();
    const finalCheck = await planDeferredChecks(context);
    const parallel =
      connections && (await (await import('./parallel/share.js')).startParallelLoad(context, connections, schema));
    const looksItselfUp = !!this.#stage?.lookups.some(({ isTarget }) => isTarget);
    const buildIndexes = rebuildsIndexes
      ? await (await import('./indexes.js')).dropIndexes(context, checksLater, looksItselfUp)
      : undefined;
    const loader: Loader = this.#stage ?? parallel?.loader ?? new CopyLoader(context);
    return { first, loader, staged: await this.#stage?.begin(schema), finalCheck, parallel, buildIndexes };
  }

  async run(rows: TableReader): Promise<Loaded> {
    const context = this.#context;
    const { onRead, checksLater, appliesTimeRules } = this.#setup;
    if (appliesTimeRules()) context.options = withTimeRulesInSet(context);
    let source = appliesTimeRules() ? withTimes(rows, context) : rows;
    const { lease, options, table, warnings } = context;
    let read = 0;
    let filtered = 0;
    if (options.filter)
      source = (await import('./on-demand.js')).filtered(source, context, options.filter, (count) => {
        filtered += count;
        read += count;
        onRead(read);
      });
    // With look-ups, the stage calls `validate`, once it has the looked-up values.
    const validate = !this.#stage?.lookups.length && options.validate;
    const reader = validate ? (await import('./on-demand.js')).validated(source, context, validate) : source;
    const { first, loader, staged, finalCheck, parallel, buildIndexes } = await this.#plan(reader);
    this.#loader = loader;
    const binaryForms = await checkConstants(context, !!reader.schema?.binary && !staged);
    const encoder = new Encoder(context, loader, { staged, binaryForms });
    const missing = new MissingKeys(context, loader);
    if (reader.schema && !reader.schema.keyed) encoder.plan(this.#layoutOf(reader.schema));

    for (let next = first === undefined ? await reader.next() : first; next; next = await reader.next()) {
      read += isBad(next) ? 1 : next.batch.rows;
      await (isBad(next) ? loader.refuse(next) : this.#encode(encoder, missing, next));
      onRead(read);
    }
    encoder.closeWriters();
    // Checked here, a deferred constraint that waits for a lock can still be aborted.
    const checkNow = checksLater ? undefined : finalCheck;
    const findLags = () =>
      inOrder((parallel?.contexts ?? [context]).map((own) => findLaggingSequences(own, this.#filled)));
    const [, lags] = await loader.finish(() => inOrder([checkNow && lease.driver.query(checkNow), findLags()]));
    onRead(read);
    await buildIndexes?.();

    if (loader.statements > 1 && table.seesStatements) {
      const message = "the rows took several statements, which the table's triggers or defaults could see";
      warnings.add('SEVERAL_STATEMENTS', message, { count: loader.statements });
    }
    const returned = options.returning && this.#stage && { returned: this.#stage.returned(read) };
    return {
      counts: loader.counts,
      facts: { ...returned, read, wire: encoder.mainWire },
      filtered,
      lags: lags.flat(),
      commit: parallel?.commit,
      target: context,
      finalCheck: checksLater ? finalCheck : undefined,
    };
  }
}
