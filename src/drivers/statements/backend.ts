import { CopyError, messageOf } from '../../base/error.js';
import type { Description, Driver, Parameter, QueryResult } from '../driver.js';

/** Takes the next part of a COPY's output: whole messages, one for each row. A promise asks for a pause. */
export type Deliver = (messages: readonly Uint8Array[]) => Promise<void> | undefined;

/**
 * What an adapter must provide: statements and COPY on one connection of another library. `StatementDriver` makes a
 * full `Driver` of it. A backend gets one call at a time, and each must settle only when the server is ready for the
 * next. A call fails with `serverError`, or with `connectionLost` when the connection is unusable.
 */
export interface Backend {
  readonly transaction: Driver['transaction'];
  /** Whether `copyOut` knows where its rows end. If not, it may deliver any bytes as one message. */
  readonly splitsRows: boolean;
  query(sql: string, parameters: readonly Parameter[]): Promise<QueryResult>;
  describe(sql: string): Promise<Description>;
  /** Resolves to the count of rows. If `data` throws, the COPY must fail. Only a transfer names its `table`. */
  copyIn(sql: string, data: AsyncIterable<Uint8Array>, table: string | undefined): Promise<number>;
  copyOut(sql: string, deliver: Deliver): Promise<number>;
  /** Asks the server to stop the call that is open. */
  cancel?(): Promise<void>;
  /** Closes the connection, which fails the open call. */
  destroy?(reason: CopyError): void;
}

export const connectionLost = (cause: unknown): CopyError =>
  new CopyError(`the connection to the server was lost: ${messageOf(cause)}`, { code: '08006', cause });

export const transactionEnded = (cause?: unknown): CopyError =>
  new CopyError('the transaction has ended, or its connection was released', {
    code: '08003',
    hint: "Await each transfer inside the transaction's callback, and read an export to its end there.",
    cause,
  });

export const wrongMethod = (message: string): CopyError => new CopyError(message, { code: 'WRONG_METHOD' });
