import { serialize } from 'pg-protocol/dist/serializer.js';
import { concatBytes, encodeText, findLoneSurrogate, NO_BYTES, viewOf } from '../../base/bytes.js';
import { CopyError } from '../../base/error.js';
import type { PayloadBuffer } from '../../core/frames.js';
import type { Slice } from '../../core/slice.js';
import type { Session } from '../../wire/session.js';
import type { CopyInChannel, CopyOutChannel, Description, Driver, Parameter, QueryResult } from '../driver.js';
import { CopyIn, CopyOutAsChunks, CopyOutIntoBuffer, Statement } from './exchanges.js';

const MAX_PARAMETERS = 65535;

export const connectionClosed = (cause?: unknown): CopyError =>
  new CopyError('the connection is closed', { code: '08003', cause });

/** A zero byte would end the message early, and a lone surrogate would become U+FFFD. */
export function sendable(text: string): string {
  if (!text.includes('\0') && findLoneSurrogate(text) < 0) return text;
  throw new CopyError('a statement or a parameter holds a zero byte or half of a surrogate pair', { code: '22021' });
}

/** A Bind message, in parts. A parameter may be megabytes, which pg-protocol would copy three times. */
function bind(parameters: readonly Parameter[]): Uint8Array[] {
  if (parameters.length > MAX_PARAMETERS) {
    throw new CopyError(`a statement can have at most ${MAX_PARAMETERS} parameters`, { code: '54000' });
  }
  // The type, the length, two empty names, and a format for each parameter between their two counts.
  const head = new Uint8Array(11 + 2 * parameters.length);
  const view = viewOf(head);
  const parts = [head] as Uint8Array[];
  parameters.forEach((value, at) => {
    const bytes = typeof value === 'string' ? encodeText(sendable(value)) : value;
    const length = new Uint8Array(4);
    viewOf(length).setInt32(0, bytes?.length ?? -1);
    view.setUint16(9 + 2 * at, Number(!!bytes && bytes === value));
    parts.push(length, bytes ?? NO_BYTES);
  });
  // No formats for the results, which then come as text.
  parts.push(new Uint8Array(2));
  head[0] = 'B'.charCodeAt(0);
  view.setInt32(
    1,
    parts.reduce((sum, { length }) => sum + length, -1),
  );
  view.setUint16(7, parameters.length);
  view.setUint16(head.length - 2, parameters.length);
  return parts;
}

/** The driver over a `Session`: on our own connection, or on a node-postgres client's socket. */
export class SessionDriver implements Driver {
  readonly #session: Session;

  constructor(session: Session) {
    this.#session = session;
  }

  get transaction(): Driver['transaction'] {
    if (this.lost.aborted || this.#session.status === 'I') return 'none';
    return this.#session.status === 'T' ? 'open' : 'failed';
  }

  get lost(): AbortSignal {
    return this.#session.lost;
  }

  setting(name: string): string | undefined {
    return this.#session.parameters.get(name);
  }

  #start<S extends Statement>(statement: S, request: Uint8Array[]): S {
    this.#session.start(statement, concatBytes(request));
    return statement;
  }

  query(sql: string, parameters: readonly Parameter[] = []): Promise<QueryResult> {
    const request = parameters.length
      ? [
          serialize.parse({ text: sendable(sql) }),
          ...bind(parameters),
          serialize.describe({ type: 'P' }),
          serialize.execute(),
          serialize.sync(),
        ]
      : [serialize.query(sendable(sql))];
    return this.#start(new Statement(this.#session), request).result;
  }

  control(sql: string): Promise<QueryResult> {
    return this.#start(new Statement(this.#session, true), [serialize.query(sendable(sql))]).result;
  }

  describe(sql: string): Promise<Description> {
    const request = [serialize.parse({ text: sendable(sql) }), serialize.describe({ type: 'S' }), serialize.sync()];
    return this.#start(new Statement(this.#session), request).result;
  }

  // COPY goes as a simple query. In the extended protocol, after a failure we could not tell whether the server had
  // ignored our Sync.
  copyIn(sql: string, table?: string): CopyInChannel {
    return this.#start(new CopyIn(this.#session, table), [serialize.query(sendable(sql))]);
  }

  copyOut(sql: string, limit = 2 ** 31 - 1): CopyOutChannel {
    Object.assign(this.#session.reader, { copyDataLimit: limit, buffer: undefined });
    return this.#start(new CopyOutAsChunks(this.#session), [serialize.query(sendable(sql))]);
  }

  copyOutInto(buffer: PayloadBuffer, sql: string, limit: number): CopyOutChannel<Slice> {
    Object.assign(this.#session.reader, { copyDataLimit: limit, buffer });
    return this.#start(new CopyOutIntoBuffer(this.#session, buffer), [serialize.query(sendable(sql))]);
  }

  interrupt(): Promise<void> {
    return this.#session.interrupt();
  }

  destroy(reason: CopyError): void {
    this.#session.destroy(reason);
  }

  close(): Promise<void> {
    return this.#session.close(connectionClosed());
  }
}
