// The interface through which transfers reach a server. Supporting another library means writing an adapter to it.

import type { CopyError } from '../base/error.js';
import type { PayloadBuffer } from '../core/frames.js';
import type { Slice } from '../core/slice.js';
import type { Field } from '../wire/messages.js';

export interface QueryResult {
  rows: (string | null)[][];
  columns: { name: string; typeOid: number }[];
  rowCount: number;
  command: string;
}

/** A string is the value's text form, and bytes are its binary form. */
export type Parameter = string | Uint8Array | null;

export type Query = (sql: string, parameters?: readonly Parameter[]) => Promise<QueryResult>;

export interface Description {
  fields: Field[];
  parameterTypes: number[];
}

export interface CopyInChannel {
  /**
   * Takes ownership of the bytes. Waits while the send buffer is full, and throws once the server has refused the data.
   * A driver may call `recycle` once it is done with the bytes.
   */
  write(bytes: Uint8Array, recycle?: () => void): Promise<void>;
  /** Resolves to the server's count of rows. After a write, the next request may follow at once. */
  end(): Promise<number>;
  /** Calls the listener when the server refuses the data, even if nobody is writing. */
  onError(listener: (error: CopyError) => void): void;
  /** Aborts the COPY. Resolves to the server's own error, if it had already found one. */
  fail(): Promise<CopyError | undefined>;
}

export interface CopyOutChannel<Chunk = Uint8Array> {
  /** `null` comes only once the server has said that the data is whole. */
  read(): Promise<Chunk | null>;
  /** Messages so far, one for each row. After the end, the server's count of rows. */
  readonly rows: number;
  /** The number, counted from 1, of the first message that was longer than the limit. */
  readonly tooLong: number | undefined;
}

/** Requests go out at once, without waiting for earlier ones, and are answered in order. */
export interface Driver {
  readonly transaction: 'none' | 'open' | 'failed';
  /** Fires, with a CopyError, when the connection ends. */
  readonly lost: AbortSignal;
  /** One of the settings that the server reports. */
  setting(name: string): string | undefined;
  /** Without parameters, `sql` may be several statements, and the last gives the result. */
  query(sql: string, parameters?: readonly Parameter[]): Promise<QueryResult>;
  /** Runs a statement that begins or ends a transaction or a savepoint. It is never cancelled. */
  control(sql: string): Promise<QueryResult>;
  /** Parses a statement, which takes its locks, without running it. */
  describe(sql: string): Promise<Description>;
  /** Nothing else may be sent until the channel has ended or failed. `table` helps to parse an error's context. */
  copyIn(sql: string, table?: string): CopyInChannel;
  copyOut(sql: string, limit?: number): CopyOutChannel;
  /** As `copyOut`, for a driver that can put the data straight into the core. A chunk is valid until the next read. */
  copyOutInto?(buffer: PayloadBuffer, sql: string, limit: number): CopyOutChannel<Slice>;
  /** Opens another connection with the same settings, if the driver can. */
  openAnother?(signal: AbortSignal): Promise<Driver>;
  /** Ends all that is running, and leaves the connection idle or closed. */
  interrupt(): Promise<void>;
  destroy(reason: CopyError): void;
  close(): Promise<void>;
}
