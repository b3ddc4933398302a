import type { CopyInChannel } from '../../drivers/driver.js';
import { binaryHeader, binaryTrailer } from '../../formats/copy/output.js';
import type { Wire } from '../options.js';
import { identifiers, literal } from '../sql.js';
import { inOrder } from '../transaction.js';
import type { LoadContext } from './context.js';
import type { Layout } from './layout.js';

/** One COPY into the table. Its methods wait no longer than the import's signal allows. */
export class CopyStatement {
  readonly channel: CopyInChannel;
  readonly #context: LoadContext;
  #opened = false;

  constructor(
    context: LoadContext,
    readonly layout: Layout,
    readonly wire: Wire,
  ) {
    const { lease, table } = context;
    lease.signal.throwIfAborted();
    this.#context = context;
    const names = identifiers(layout.columns.map(({ column }) => column.name));
    const marker = layout.defaultMarker ? `, DEFAULT ${literal(layout.defaultMarker)}` : '';
    this.channel = lease.driver.copyIn(`COPY ${table.sql} (${names}) FROM STDIN (FORMAT ${wire}${marker})`, table.name);
  }

  async write(bytes: Uint8Array, giveBack?: () => void): Promise<void> {
    const { wait } = this.#context.lease;
    if (!this.#opened && this.wire === 'binary') await wait(this.channel.write(binaryHeader()));
    this.#opened = true;
    await wait(this.channel.write(bytes, giveBack));
  }

  /** `next` sends its requests straight after the end of the data. */
  async end<T>(next?: () => Promise<T>): Promise<[number, T | undefined]> {
    const { wait, signal } = this.#context.lease;
    if (this.wire === 'binary') await this.write(binaryTrailer());
    signal.throwIfAborted();
    return wait(inOrder([this.channel.end(), next?.()]));
  }
}
