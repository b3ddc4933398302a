// Takes a reader's rows to a table that exists: each batch gets its layout, is encoded, and goes to a loader.

import { CopyError } from '../../base/error.js';
import type { Part, Schema, TableReader } from '../../formats/table.js';
import { isBad } from '../../formats/table.js';
import type { TableColumn } from '../catalog/table.js';
import { inOrder } from '../transaction.js';
import { checkConstants } from './constants.js';
import type { LoadContext } from './context.js';
import { usesInserts } from './context.js';
import { planDeferredChecks } from './deferred.js';
import { Encoder } from './encoder.js';
import type { Layout } from './layout.js';
import { createLayout } from './layout.js';
import { SegmentLoader } from './merge/segment-loader.js';
import { UndecidedLoader } from './merge/undecided-loader.js';
import { MissingKeys } from './missing-keys.js';
import type { ImportResult } from './options.js';
import type { Loader } from './piece.js';
import type { Rejects } from './rejects.js';
import { returnedValues } from './returned.js';
import type { Lag } from './sequences.js';
import { findLaggingSequences } from './sequences.js';
import { StreamLoader } from './stream/stream-loader.js';

async function chooseLoader(context: LoadContext, inserts: boolean, rejects: Rejects): Promise<Loader> {
  const { options, table } = context;
  if (inserts || options.onError === 'reject') return SegmentLoader.open(context, rejects, inserts);
  const stream = new StreamLoader(context);
  return table.selfReferences ? new UndecidedLoader(stream, await SegmentLoader.open(context, rejects, false)) : stream;
}

/** A trigger that skips a row may have stored it in a child table. A role that cannot look is told that none did. */
async function isEmpty({ lease, table }: LoadContext): Promise<boolean> {
  return !table.readable || (await lease.wait(lease.driver.query(`SELECT FROM ${table.sql} LIMIT 1`))).rowCount === 0;
}

export interface Loaded extends Pick<ImportResult, 'read' | 'loaded' | 'updated' | 'unchanged' | 'returned' | 'wire'> {
  /** The sequences that are now behind their columns. */
  lags: Lag[];
}

export interface LoadSetup {
  rejects: Rejects;
  /** Hears how many rows have been read. */
  onRead(rows: number): void;
}

export class Load {
  readonly #context: LoadContext;
  readonly #setup: LoadSetup;
  readonly #loader: Loader;
  readonly #missing: MissingKeys;
  readonly #filled = new Set<TableColumn>();
  #current: { schema: Schema; layout: Layout } | undefined;
  #finalCheck: string | undefined;

  private constructor(context: LoadContext, setup: LoadSetup, loader: Loader) {
    this.#context = context;
    this.#setup = setup;
    this.#loader = loader;
    this.#missing = new MissingKeys(context, this.pause);
  }

  static async begin(context: LoadContext, setup: LoadSetup): Promise<Load> {
    const load = new Load(context, setup, await chooseLoader(context, usesInserts(context), setup.rejects));
    load.#finalCheck = await planDeferredChecks(context);
    return load;
  }

  /** Leaves the connection free for a query. */
  readonly pause = (): Promise<void> => this.#loader.pause();

  #layoutOf(schema: Schema): Layout {
    if (this.#current?.schema !== schema) this.#current = { schema, layout: createLayout(this.#context, schema) };
    return this.#current.layout;
  }

  async #encode(encoder: Encoder, part: Part): Promise<void> {
    const whole = this.#layoutOf(part.schema);
    for (let from = 0; from < part.batch.rows; ) {
      const rest = part.batch.slice(from);
      const run = part.schema.keyed ? await this.#missing.nextRun(rest, whole) : undefined;
      const [batch, layout] = [rest.slice(0, run?.rows), run?.layout ?? whole];
      from += batch.rows;
      if (run?.problem) {
        const origins = part.origins(batch, true);
        for (let row = 0; row < batch.rows; row++)
          await this.#loader.refuse({ problem: { ...run.problem, line: origins.line(row) }, text: origins.text(row) });
        continue;
      }
      for (const { column } of layout.columns) this.#filled.add(column);
      await encoder.encode({ ...part, batch }, layout);
    }
  }

  async run(reader: TableReader): Promise<Loaded> {
    const [context, loader, { rejects, onRead }] = [this.#context, this.#loader, this.#setup];
    const { lease, options, table, warnings } = context;
    const binaryForms = await checkConstants(context, !!reader.schema?.binary);
    const encoder = new Encoder(context, loader, { inserts: usesInserts(context), binaryForms });
    if (reader.schema && !reader.schema.keyed) encoder.plan(this.#layoutOf(reader.schema));

    let read = 0;
    for (let next = await reader.next(); next; next = await reader.next()) {
      read += isBad(next) ? 1 : next.batch.rows;
      await (isBad(next) ? loader.refuse(next) : this.#encode(encoder, next));
      onRead(read);
    }
    encoder.closeWriters();
    // Checked here, a deferred constraint that waits for a lock can still be aborted.
    const [, lags] = await loader.finish(() =>
      inOrder([this.#finalCheck && lease.driver.query(this.#finalCheck), findLaggingSequences(context, this.#filled)]),
    );
    onRead(read);

    if (options.truncate && loader.counts.loaded === 0 && (read === rejects.count || (await isEmpty(context)))) {
      throw new CopyError('the source has no good row, so the table was not emptied', { code: 'EMPTY_SOURCE' });
    }
    if (loader.statements > 1 && table.seesStatements) {
      warnings.add(
        'SEVERAL_STATEMENTS',
        "the rows took several statements, which the table's triggers or defaults could see",
        { count: loader.statements },
      );
    }
    const returned = options.returning && { returned: returnedValues(context, loader.returned ?? [], read) };
    return { ...loader.counts, ...returned, read, wire: encoder.mainWire, lags };
  }
}
