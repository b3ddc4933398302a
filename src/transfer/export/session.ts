// The part that both exports share: the transaction, the choice of wire, and the COPY itself.
import { onAbort } from '../../base/async.js';
import { problemError, rowTooLarge } from '../../base/problem.js';
import type { Producer } from '../../base/stream.js';
import type { Batch } from '../../core/batch.js';
import type { CoreType } from '../../core/kinds.js';
import { Owner } from '../../core/owner.js';
import type { ServerTraits } from '../../core/plan.js';
import { type Connection, leasesOf } from '../../drivers/connection.js';
import type { Lease } from '../../drivers/lease.js';
import { resolveDialect, rowLimit } from '../../formats/copy/dialect.js';
import { binaryHeader } from '../../formats/copy/output.js';
import { RecordReader } from '../../formats/copy/records.js';
import { isTextKind, noBinaryForm } from '../../schema/types.js';
import { printingDiffersBy, readSettings, type SessionSettings, serverTraits } from '../catalog/session-settings.js';
import type { TransferOptions, Wire } from '../options.js';
import { inOrder, Transaction } from '../transaction.js';
import { type ExportSource, type SelectedColumn, type Selection, select } from './selection.js';

export interface Route {
  wire: Wire;
  /** For each column, whether the server prints it. On the text wire it prints them all. */
  asText: boolean[];
}

/** The server prints a value as it is stored, without holding it to its type's limits again. */
export const storedType = (type: CoreType): CoreType => ({
  ...type,
  kind: isTextKind(type) ? 'text' : type.kind,
  modifier: -1,
});

export class ExportSession {
  /** Bytes from the server so far. */
  received = 0;
  /** Rows that have surely arrived, and after the end, the server's count. */
  rows = 0;
  readonly columns: readonly SelectedColumn[];
  readonly server: ServerTraits;
  readonly #selection: Selection;
  readonly #settings: SessionSettings;
  readonly #options: TransferOptions;

  constructor(
    readonly lease: Lease,
    readonly owner: Owner,
    selection: Selection,
    settings: SessionSettings,
    options: TransferOptions,
  ) {
    this.columns = selection.columns;
    this.server = serverTraits(settings);
    this.#selection = selection;
    this.#settings = settings;
    this.#options = options;
  }

  textRoute(): Route {
    return { wire: 'text', asText: this.columns.map(() => true) };
  }

  /** Binary, where the core can print all that the server would, and that spares the server work. */
  chooseRoute(): Route {
    const { wire = 'auto' } = this.#options;
    const differing = this.columns.map(({ type }) => printingDiffersBy(type, this.#settings));
    const obstacle = this.columns.findIndex(
      ({ type }, index) => !type.known || (differing[index] && !this.#selection.canCast),
    );
    const column = this.columns[obstacle];
    if (column && wire === 'binary') {
      const why = column.type.known
        ? `Under this session's ${differing[obstacle]}, only the server can print it. `
        : '';
      throw noBinaryForm(column.name, column.type.name, `${why}Use wire: 'auto'.`);
    }
    const gains = this.columns.some(({ type }, index) => !differing[index] && (type.array || !isTextKind(type)));
    if (column || wire === 'text' || (wire === 'auto' && !gains)) return this.textRoute();
    return { wire: 'binary', asText: differing.map(Boolean) };
  }

  /** The server's own bytes. `headerRows` is how many of its messages are not rows. */
  async *copy(copyOptions: string, asText: readonly boolean[] = [], headerRows = 0): AsyncGenerator<Uint8Array> {
    const { driver, wait, signal } = this.lease;
    const maxRowBytes = rowLimit(this.#options.maxRowBytes);
    signal.throwIfAborted();
    // The line ends close a comment at the end of the query.
    const sql = `COPY (\n${this.#selection.sql(asText, this.#settings)}\n) TO STDOUT (${copyOptions})`;
    // A message also has the row's line end, or the binary format's header.
    const channel = driver.copyOut(sql, maxRowBytes + (copyOptions === 'FORMAT binary' ? binaryHeader().length : 1));
    for (let chunk = await wait(channel.read()); chunk; chunk = await wait(channel.read())) {
      if (channel.tooLong) throw problemError(rowTooLarge(maxRowBytes, channel.tooLong - headerRows));
      this.received += chunk.length;
      // The last message may be cut off, or be the binary format's end marker.
      this.rows = Math.max(this.rows, channel.rows - headerRows - 1);
      yield chunk;
    }
    this.rows = channel.rows;
  }

  async *batches({ wire, asText }: Route): AsyncGenerator<Batch> {
    const records = new RecordReader(this.owner, {
      dialect: resolveDialect({ format: wire }, 'read'),
      known: { names: this.columns.map(({ name }) => name), types: undefined, width: this.columns.length },
      maxRowBytes: rowLimit(this.#options.maxRowBytes),
    });
    for await (const chunk of this.copy(`FORMAT ${wire}`, wire === 'binary' ? asText : [])) {
      records.push(chunk);
      yield* records.batches();
    }
    records.push(null);
    yield* records.batches();
  }
}

/** Commits only once all of `work` has been read, since a query may also write. */
export async function* runExport<T>(
  db: Connection,
  from: ExportSource,
  options: TransferOptions,
  [signal, stop]: Parameters<Producer<T>>,
  work: (session: ExportSession) => AsyncGenerator<T, void>,
): AsyncGenerator<T, void> {
  const lease = await leasesOf(db).take(true, signal);
  const transaction = new Transaction(lease);
  const stopListening = onAbort(lease.signal, stop);
  let owner: Owner | undefined;
  try {
    const { driver } = lease;
    const [settings, selection] = await transaction.begin(options.settings, () =>
      inOrder([readSettings(driver), select(driver, from, options, lease.signal)]),
    );
    owner = new Owner();
    yield* work(new ExportSession(lease, owner, selection, settings, options));
    stopListening();
    await transaction.commit();
  } finally {
    owner?.releaseAll();
    await transaction.rollBack();
    lease.release();
  }
}
