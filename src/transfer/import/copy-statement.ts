import type { CopyInChannel } from '../../drivers/driver.js';
import { binaryHeader, binaryTrailer } from '../../formats/copy/output.js';
import type { Wire } from '../options.js';
import { literal } from '../sql.js';
import { inOrder } from '../transaction.js';
import type { LoadContext } from './context.js';

/** One COPY. Its methods wait no longer than the import's signal allows. */
export class CopyStatement {
  readonly channel: CopyInChannel;
  readonly #context: LoadContext;
  #opened = false;

  /** `into` is a table, as SQL spells it, and a list of its columns. `name` is the table's, as an error gives it. */
  constructor(
    context: LoadContext,
    readonly into: string,
    readonly wire: Wire,
    name: string,
    defaultMarker?: string,
  ) {
    context.lease.signal.throwIfAborted();
    this.#context = context;
    const marker = defaultMarker ? `, DEFAULT ${literal(defaultMarker)}` : '';
    this.channel = context.lease.driver.copyIn(`COPY ${into} FROM STDIN (FORMAT ${wire}${marker})`, name);
  }

  async write(bytes: Uint8Array, recycle?: () => void): Promise<void> {
    const { wait } = this.#context.lease;
    if (!this.#opened && this.wire === 'binary') await wait(this.channel.write(binaryHeader()));
    this.#opened = true;
    await wait(this.channel.write(bytes, recycle));
  }

  /** `next` sends its requests straight after the end of the data. */
  async end<T>(next?: () => Promise<T>): Promise<[number, T | undefined]> {
    const { wait, signal } = this.#context.lease;
    if (this.wire === 'binary') await this.write(binaryTrailer());
    signal.throwIfAborted();
    return wait(inOrder([this.channel.end(), next?.()]));
  }
}
