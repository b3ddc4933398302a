import { ignore } from '../../base/async.js';
import { CopyError } from '../../base/error.js';
import type { Driver } from '../driver.js';
import type { PgClient } from './internals.js';

const watches = new WeakMap<PgClient, SessionWatch>();

/**
 * Follows what the server reports of a client's session, so that a call need not ask first. There is
 * one for a client, however often it is wrapped, until the last wrap is closed.
 */
export class SessionWatch {
  /** I, T or E, as of the last statement that ended. */
  status: string | undefined;
  readonly parameters = new Map<string, string>();
  readonly #client: PgClient;
  #users = 0;

  private constructor(client: PgClient) {
    this.#client = client;
    this.status = client.getTransactionStatus?.() ?? undefined;
    // Listen ahead of the client, which starts its next query on this event.
    client.connection.prependListener('readyForQuery', this.#onReady).on('parameterStatus', this.#onParameter);
  }

  static join(client: PgClient): SessionWatch {
    const watch = watches.get(client) ?? new SessionWatch(client);
    watches.set(client, watch);
    watch.#users++;
    return watch;
  }

  leave(): void {
    if (--this.#users > 0) return;
    watches.delete(this.#client);
    this.#client.connection.off('readyForQuery', this.#onReady).off('parameterStatus', this.#onParameter);
  }

  readonly #onReady = ({ status }: { status: string }) => {
    this.status = status;
  };

  readonly #onParameter = (message: { parameterName: string; parameterValue: string }) => {
    this.parameters.set(message.parameterName, message.parameterValue);
  };

  get isComplete(): boolean {
    return this.status !== undefined && this.parameters.has('client_encoding');
  }

  /**
   * Asks for the state from before the wrap. SHOW takes no snapshot, and gives the status even in a failed transaction.
   */
  async catchUp(driver: Driver): Promise<void> {
    const encoding = (await driver.control('SHOW client_encoding').catch(ignore))?.rows[0]?.[0];
    driver.lost.throwIfAborted();
    if (encoding) this.parameters.set('client_encoding', encoding);
  }

  checkEncoding(): void {
    const encoding = this.parameters.get('client_encoding') ?? 'UTF8';
    if (encoding === 'UTF8') return;
    throw new CopyError(`the client's client_encoding is ${encoding}, and must be UTF8`, {
      code: 'UNSUPPORTED_SETTING',
      hint: "For data in another encoding, use a dialect's encoding, or COPY's ENCODING option.",
    });
  }
}
