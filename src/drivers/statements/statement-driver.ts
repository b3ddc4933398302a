// A Driver for a library that gives us statements and COPY, and no socket. The transfers send requests without
// waiting, so here they queue, and reach the backend one at a time.
import { ignore, untilAborted } from '../../base/async.js';
import type { CopyError } from '../../base/error.js';
import { interrupt, isCancelHit } from '../../wire/interrupt.js';
import { reportOf } from '../../wire/server-error.js';
import type { CopyInChannel, CopyOutChannel, Description, Driver, Parameter, QueryResult } from '../driver.js';
import { connectionClosed, sendable } from '../own/session-driver.js';
import type { Backend } from './backend.js';
import { QueuedCopyIn, QueuedCopyOut } from './channels.js';

interface Request {
  /** It must not be cancelled, since it begins or ends a transaction. */
  uncancellable?: boolean;
  abandon?(): void;
}

export class StatementDriver implements Driver {
  readonly #backend: Backend;
  readonly #lost = new AbortController();
  /** The first is running. */
  readonly #open: Request[] = [];
  #last: Promise<void> = Promise.resolve();
  #interrupting: Promise<void> | undefined;
  #hits = 0;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  get transaction(): Driver['transaction'] {
    return this.lost.aborted ? 'none' : this.#backend.transaction;
  }

  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  setting(): undefined {
    return undefined;
  }

  #enqueue<T>(request: Request, call: (backend: Backend) => Promise<T>): Promise<T> {
    this.#open.push(request);
    const result = this.#last.then(async () => {
      try {
        this.lost.throwIfAborted();
        return await untilAborted(call(this.#backend), this.lost);
      } catch (error) {
        this.#recordError(error as CopyError);
        throw error;
      } finally {
        this.#open.shift();
      }
    });
    this.#last = result.then(ignore, ignore);
    return result;
  }

  #recordError(error: CopyError): void {
    const report = reportOf(error);
    if (isCancelHit(report)) this.#hits++;
    if (report ? report.severity === 'FATAL' : /^0800/.test(error.code)) this.#lost.abort(error);
  }

  query(sql: string, parameters: readonly Parameter[] = []): Promise<QueryResult> {
    for (const text of [sql, ...parameters]) if (typeof text === 'string') sendable(text);
    return this.#enqueue({}, (backend) => backend.query(sql, parameters));
  }

  control(sql: string): Promise<QueryResult> {
    return this.#enqueue({ uncancellable: true }, (backend) => backend.query(sql, []));
  }

  describe(sql: string): Promise<Description> {
    sendable(sql);
    return this.#enqueue({}, (backend) => backend.describe(sql));
  }

  copyIn(sql: string, table?: string): CopyInChannel {
    sendable(sql);
    const channel: QueuedCopyIn = new QueuedCopyIn((data) =>
      this.#enqueue({ abandon: () => channel.abandon() }, (backend) => backend.copyIn(sql, data, table)),
    );
    return channel;
  }

  copyOut(sql: string, limit = Infinity): CopyOutChannel {
    sendable(sql);
    const channel: QueuedCopyOut = new QueuedCopyOut(
      (deliver) => this.#enqueue({ abandon: () => channel.abandon() }, (backend) => backend.copyOut(sql, deliver)),
      this.#backend.splitsRows ? limit : undefined,
    );
    return channel;
  }

  interrupt(): Promise<void> {
    if (this.#open.length > 0) this.#interrupting ??= this.#interrupt();
    return this.#interrupting ?? Promise.resolve();
  }

  async #interrupt(): Promise<void> {
    for (const request of this.#open) request.abandon?.();
    const cancel = this.#backend.cancel?.bind(this.#backend);
    if (!cancel) await this.#last;
    else {
      await interrupt({
        idle: this.#last,
        lost: this.lost,
        isUncancellable: () => !!this.#open[0]?.uncancellable,
        cancel: (deadline) => untilAborted(cancel(), deadline),
        hits: () => this.#hits,
        destroy: (reason) => this.destroy(reason),
      });
    }
    this.#interrupting = undefined;
  }

  destroy(reason: CopyError): void {
    if (this.lost.aborted) return;
    this.#lost.abort(reason);
    this.#backend.destroy?.(reason);
  }

  /** The connection is the library's, and stays open. */
  async close(): Promise<void> {
    await this.interrupt();
    this.#lost.abort(connectionClosed());
  }
}
