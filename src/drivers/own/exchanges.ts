// The three kinds of request: a statement, COPY FROM STDIN and COPY TO STDOUT.

import { serialize } from 'pg-protocol/dist/serializer.js';
import { deferred, ignore } from '../../base/async.js';
import { CopyError } from '../../base/error.js';
import { Inbox } from '../../base/inbox.js';
import { consumerStopped } from '../../base/stream.js';
import type { PayloadBuffer, StrippedFrames } from '../../core/frames.js';
import type { Slice } from '../../core/slice.js';
import { READ_AHEAD_BYTES } from '../../transport/transport.js';
import { copyDataHeader, type Field, type Message } from '../../wire/messages.js';
import { serverError } from '../../wire/server-error.js';
import type { Exchange, Session } from '../../wire/session.js';
import type { CopyInChannel, CopyOutChannel, QueryResult } from '../driver.js';

const GIVING_UP = 'the client gave up';
// The server holds a whole message in memory, and refuses one past a gigabyte.
const MAX_COPY_DATA_BYTES = 1024 * 1024;

const wrongMethod = (message: string) => new CopyError(message, { code: 'WRONG_METHOD' });

export interface Answer extends QueryResult {
  fields: Field[];
  parameterTypes: number[];
}

export class Statement implements Exchange {
  readonly uncancellable: boolean;
  protected readonly session: Session;
  protected readonly done = deferred<Answer>();
  protected error: CopyError | undefined;
  protected answer: Answer = { rows: [], columns: [], rowCount: 0, command: '', fields: [], parameterTypes: [] };
  #complete = false;

  constructor(session: Session, uncancellable = false) {
    this.session = session;
    this.uncancellable = uncancellable;
  }

  get result(): Promise<Answer> {
    return this.done.promise;
  }

  receive(message: Message): Promise<void> | undefined | void {
    if (this.#complete && (message.name === 'rowDescription' || message.name === 'commandComplete')) {
      this.answer = { ...this.answer, rows: [], columns: [] };
      this.#complete = false;
    }
    switch (message.name) {
      case 'parameterDescription':
        this.answer.parameterTypes = message.dataTypeIDs.map((oid) => oid >>> 0);
        break;
      case 'rowDescription':
        this.answer.fields = message.fields;
        this.answer.columns = message.fields.map(({ name, dataTypeID }) => ({ name, typeOid: dataTypeID >>> 0 }));
        break;
      case 'dataRow':
        this.answer.rows.push(message.fields);
        break;
      case 'commandComplete': {
        const [, command = '', count] = /^(.*?)(?: \d+)??(?: (\d+))?$/.exec(message.text) ?? [];
        Object.assign(this.answer, { command, rowCount: count ? Number(count) : this.answer.rows.length });
        this.#complete = true;
        break;
      }
      case 'error':
        this.error ??= serverError(message);
        break;
      case 'copyInResponse':
        this.error ??= wrongMethod('COPY FROM STDIN needs copyIn');
        this.session.write(serialize.copyFail(GIVING_UP));
        break;
      case 'copyOutResponse':
        this.error ??= wrongMethod('COPY TO STDOUT needs copyOut');
        break;
    }
  }

  finish(lost?: CopyError): void {
    const error = lost ?? this.error;
    if (error) this.done.reject(error);
    else this.done.resolve(this.answer);
  }
}

/** Other statements may stand around a COPY, as in `TRUNCATE t; COPY t FROM STDIN; ANALYZE t`. Their counts are not its own. */
class Copy extends Statement {
  override receive(message: Message): Promise<void> | undefined | void {
    if (message.name !== 'commandComplete' || message.text.startsWith('COPY ')) super.receive(message);
  }
}

export class CopyIn extends Copy implements CopyInChannel {
  readonly #started = deferred();
  #state: 'waiting' | 'sending' | 'closed' = 'waiting';
  #abandoned = false;
  #onError: (error: CopyError) => void = ignore;
  /** Ends the write that is waiting for room. */
  #wake: () => void = ignore;

  constructor(
    session: Session,
    readonly table: string | undefined,
  ) {
    super(session);
  }

  override receive(message: Message): void {
    if (message.name === 'copyInResponse' && this.#state === 'waiting') {
      this.#state = 'sending';
      this.#started.resolve();
      if (this.#abandoned) this.#close(serialize.copyFail(GIVING_UP));
      return;
    }
    if (message.name !== 'error') {
      super.receive(message);
      return;
    }
    this.error ??= serverError(message, this.table);
    // After an error the server needs no CopyFail, but PgBouncer does.
    this.#close(serialize.copyFail(GIVING_UP));
  }

  #close(last: Uint8Array): void {
    if (this.#state !== 'sending') return;
    this.#state = 'closed';
    this.session.write(last);
  }

  onError(listener: (error: CopyError) => void): void {
    this.#onError = listener;
  }

  async write(bytes: Uint8Array, recycle?: () => void): Promise<void> {
    await this.#started.promise;
    for (let at = 0; at < bytes.length && this.#state === 'sending'; at += MAX_COPY_DATA_BYTES) {
      const payload = bytes.subarray(at, at + MAX_COPY_DATA_BYTES);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        this.session.write(copyDataHeader(payload.length));
        this.session.write(payload, at + payload.length === bytes.length ? recycle : undefined).then(resolve);
      });
    }
    if (this.#state === 'sending') return;
    await this.done.promise;
    throw consumerStopped();
  }

  async end(): Promise<number> {
    if (this.#state === 'waiting') await this.#started.promise;
    this.#close(serialize.copyDone());
    return (await this.done.promise).rowCount;
  }

  async fail(): Promise<CopyError | undefined> {
    this.abandon();
    await this.done.promise.catch(ignore);
    return this.error?.code === '57014' ? undefined : this.error;
  }

  abandon(): void {
    this.#abandoned = true;
    this.#close(serialize.copyFail(GIVING_UP));
  }

  override finish(lost?: CopyError): void {
    if (this.#state === 'waiting') this.error ??= wrongMethod('copyIn needs a COPY … FROM STDIN statement');
    this.#state = 'closed';
    const error = lost ?? this.error;
    super.finish(lost);
    this.#wake();
    if (!error) return;
    this.#started.reject(error);
    if (!this.#abandoned) this.#onError(error);
  }
}

abstract class CopyOut<Item extends { length: number }> extends Copy {
  rows = 0;
  tooLong: number | undefined;
  protected readonly inbox = new Inbox<Item>(READ_AHEAD_BYTES);
  #started = false;

  /** What to put in the inbox for these payloads. */
  protected abstract itemOf(frames: StrippedFrames): Item;

  override receive(message: Message): Promise<void> | undefined | void {
    if (message.name === 'copyOutResponse') {
      this.#started = true;
    } else if (message.name === 'copyData') {
      if (message.tooLong) this.tooLong ??= this.rows + message.tooLong;
      this.rows += message.frames;
      return this.inbox.push(this.itemOf(message));
    } else {
      super.receive(message);
    }
  }

  abandon(): void {
    this.inbox.discard(consumerStopped());
  }

  override finish(lost?: CopyError): void {
    if (!this.#started) this.error ??= wrongMethod('copyOut needs a COPY … TO STDOUT statement');
    if (!lost && !this.error) this.rows = this.answer.rowCount;
    this.inbox.end(lost ?? this.error);
  }
}

export class CopyOutAsChunks extends CopyOut<Uint8Array> implements CopyOutChannel {
  protected itemOf({ payload }: StrippedFrames): Uint8Array {
    return payload;
  }

  read(): Promise<Uint8Array | null> {
    return this.inbox.read();
  }
}

/** The payloads are in the buffer, and the inbox only counts them. */
export class CopyOutIntoBuffer extends CopyOut<{ length: number }> implements CopyOutChannel<Slice> {
  constructor(
    session: Session,
    readonly buffer: PayloadBuffer,
  ) {
    super(session);
  }

  protected itemOf({ payloadBytes }: StrippedFrames) {
    return { length: payloadBytes };
  }

  async read(): Promise<Slice | null> {
    while (await this.inbox.read()) {
      // One `drain` takes the payloads of several inbox items, so the later items find the buffer empty.
      const gathered = this.buffer.drain();
      if (gathered.length > 0) return gathered;
    }
    return null;
  }
}
