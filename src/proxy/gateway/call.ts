// The state of one request to the gateway: its authorization, its database connection and its timeouts.
import { host } from '#host';
import { deferred, ignore, onAbort, untilAborted } from '../../base/async.js';
import { invalidOption } from '../../base/error.js';
import { Watchdog } from '../../base/watchdog.js';
import type { Connection } from '../../drivers/connection.js';
import { restrict } from '../../transfer/restrictions.js';
import type { FailureListener } from '../policy.js';
import { type Access, checkGrant, type Grant } from './grant.js';
import { asHttpError, BUSY, gatewayFailed, type HttpError, httpError, uploadIncomplete } from './http-error.js';
import { MIN_BYTES_PER_SECOND, MinimumRate } from './minimum-rate.js';
import { Redactor } from './redactor.js';
import { RequestBody } from './request-body.js';

export interface GatewaySetup {
  connect(request: Request): Connection | Promise<Connection>;
  authorize(request: Request, access: Access): Grant | false | Promise<Grant | false>;
  report: FailureListener;
  schema: string;
  maxBytes: number;
  maxExpansion: number;
  idleTimeoutMs: number;
  totalTimeoutMs: number;
  maxConcurrent: number;
  /** The calls that hold a connection, or are opening one. */
  connected: Set<Call>;
}

export class Call {
  readonly setup: GatewaySetup;
  readonly request: Request;
  readonly body: RequestBody;
  /** Limits how slowly the caller may send a file, or read one. */
  readonly rate: MinimumRate;
  readonly table: { schema: string; name: string };
  readonly #access: Access;
  readonly #stop = new AbortController();
  readonly #deadline: Watchdog;
  readonly #ended = deferred();
  readonly #listeners: (() => void)[] = [];
  #redactor: Redactor | undefined;
  readonly #waits = new Set<Watchdog>();
  #connecting: Promise<Connection> | undefined;
  #httpError: HttpError | undefined;
  #ending: Promise<void> | undefined;

  constructor(setup: GatewaySetup, request: Request, access: Access) {
    this.setup = setup;
    this.request = request;
    this.body = new RequestBody(request, (bytes) => this.rate.moved(bytes));
    this.rate = new MinimumRate(setup.idleTimeoutMs, () => {
      const slow = `idle, or slower than ${MIN_BYTES_PER_SECOND} bytes a second`;
      this.abort(
        httpError(408, 'TIMEOUT', `the caller was ${slow}, for the gateway's limit of ${setup.idleTimeoutMs} ms`),
      );
    });
    this.table = { schema: setup.schema, name: access.table };
    this.#access = access;
    const { totalTimeoutMs } = setup;
    this.#deadline = new Watchdog(totalTimeoutMs, () =>
      this.abort(
        httpError(408, 'TIMEOUT', `the transfer took longer than the gateway's limit of ${totalTimeoutMs} ms`),
      ),
    );
    host.waitUntil(this.#ended.promise);
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  abort(reason: unknown): void {
    this.#stop.abort(reason);
  }

  /** Aborts the call if the caller disconnects. Returns a function that stops watching. */
  watchCaller(): () => void {
    return onAbort(this.request.signal, () => this.abort(uploadIncomplete()));
  }

  async authorize(): Promise<{ grant: Grant; redactor: Redactor }> {
    const ask = async () => {
      const grant = await this.setup.authorize(this.request, { ...this.#access });
      if (grant) checkGrant(grant, this.#access);
      return grant;
    };
    const grant = await untilAborted(
      ask().catch((cause) => Promise.reject(gatewayFailed(cause, "the gateway's authorize function"))),
      this.signal,
    );
    if (!grant) throw httpError(403, 'FORBIDDEN', `you may not ${this.#access.action} this table`);
    this.#listeners.push(
      onAbort(grant.signal, (cause) =>
        this.abort(httpError(503, 'CANCELLED', 'the gateway stopped the transfer', cause)),
      ),
    );
    this.#redactor = new Redactor(grant, this.#access);
    return { grant, redactor: this.#redactor };
  }

  async connect(): Promise<Connection> {
    this.signal.throwIfAborted();
    const { connected, maxConcurrent } = this.setup;
    if (connected.size >= maxConcurrent)
      throw httpError(503, BUSY, `the gateway is at its limit of ${maxConcurrent} transfers at once`);
    connected.add(this);
    this.#connecting = (async () => this.setup.connect(this.request))();
    const unreachable = (cause: unknown) =>
      Promise.reject(httpError(503, '08001', 'the database is not available just now', cause));
    const db = await untilAborted(this.#connecting.catch(unreachable), this.signal);
    // In a transaction, an import would be a savepoint that nobody commits.
    if (db?.inTransaction === false) return db;
    const hint = "For SET LOCAL, use the grant's settings.";
    throw gatewayFailed(invalidOption('connect must return a Connection that is in no transaction', hint));
  }

  /** Adds the grant's restrictions and this call's abort signal to a transfer's options. */
  bind<Options extends object>(options: Options): Options {
    return restrict({ ...options, signal: this.signal }, this.#redactor as Redactor);
  }

  /** Starts an idle timer, since the transfer holds locks while it waits. Returns a function that stops the timer. */
  #awaitCaller(): () => void {
    const { idleTimeoutMs } = this.setup;
    const idle = new Watchdog(idleTimeoutMs, () =>
      this.abort(httpError(408, 'TIMEOUT', `the caller was idle for the gateway's limit of ${idleTimeoutMs} ms`)),
    );
    this.#waits.add(idle);
    const stopListening = onAbort(this.signal, () => idle.stop());
    return () => {
      idle.stop();
      this.#waits.delete(idle);
      stopListening();
    };
  }

  /** Restarts the idle timers, when the caller has shown activity. */
  touch(): void {
    for (const idle of this.#waits) idle.touch();
  }

  /** Waits for something that depends on the caller, under the idle timeout. */
  fromCaller<T>(work: Promise<T>): Promise<T> {
    return untilAborted(work, this.signal).finally(this.#awaitCaller());
  }

  /** The error as the caller may see it. A cause that is withheld from the caller goes to `onFailure`. */
  httpErrorFor(error: unknown): HttpError {
    if (this.#httpError) return this.#httpError;
    const redacted = this.#redactor?.httpErrorFor(error) ?? asHttpError(error);
    const isWithheld = redacted.cause ? redacted.status !== 400 : redacted.status >= 500 && redacted.code !== BUSY;
    if (isWithheld) this.setup.report(redacted.cause ?? redacted, this.request);
    this.#httpError = redacted;
    return redacted;
  }

  end(): Promise<void> {
    this.#ending ??= this.#end();
    return this.#ending;
  }

  async #end(): Promise<void> {
    this.#deadline.stop();
    this.rate.stopWaiting();
    for (const stopListening of this.#listeners) stopListening();
    // A connection that is still on its way is closed when it comes.
    const closed = this.#connecting
      ?.finally(() => this.setup.connected.delete(this))
      .then((db) => db.close())
      .catch(ignore);
    await untilAborted(closed, this.signal).catch(ignore);
    this.abort(uploadIncomplete());
    Promise.resolve(closed).then(this.#ended.resolve);
  }
}
