// The gateway's protocol, which docs/protocols.md describes.
import { CopyError, type CopyErrorFields } from '../base/error.js';
import type { FileDialect } from '../formats/file-dialect.js';
import type { ImportFileOptions, ImportResult, Reject } from '../transfer/import/options.js';
import type { CheckRule } from './check-rule.js';

export const PROTOCOL_VERSION = 1;

/** How many binary messages either side may have unacknowledged. */
export const WINDOW_MESSAGES = 16;

/** The gateway says something at least this often. */
export const HEARTBEAT_MS = 15_000;

/**
 * Up to this size, `maxExpansion` does not apply. A small, repetitive file compresses as well as a gzip bomb does, and
 * is harmless.
 */
export const FREE_EXPANSION_BYTES = 32 * 1024 * 1024;

export const mayExpand = (compressed: number, decompressed: number, maxExpansion: number): boolean =>
  decompressed <= Math.max(FREE_EXPANSION_BYTES, maxExpansion * compressed);

/** Over HTTP, each message follows its length, to which this is added if the message is JSON. */
export const TEXT_FRAME = 2 ** 31;
export const FRAME_HEADER_BYTES = 4;

/** What a client can say to its upload over HTTP, in a request of its own. */
export const COMMANDS = ['wait', 'commit', 'abort'] as const;

export type Command = (typeof COMMANDS)[number];

/** Goes with each request of an upload over HTTP, and is not in its URL, which logs keep. */
export const SECRET_HEADER = 'pg-copy-secret';

/** The length of each stored part. nginx's default limit on a body is 1 MiB, and a host that encodes a body adds to it. */
export const PART_BYTES = 896 * 1024;
export const PARTS_IN_FLIGHT = 3;

/**
 * On the last request of an upload in parts, it has the count of parts. On a command, it marks the upload as one in
 * parts.
 */
export const PARTS_HEADER = 'pg-copy-parts';

/** How long an upload over HTTP that has sent rejects waits for a command, before it commits. */
export const GRACE_MS = 2000;

/** The gateway's terms for an upload over HTTP. */
export interface HttpOffer {
  maxExpansion: number;
  maxBytes?: number | undefined;
  /** Whether a page of another origin may send its cookies. */
  credentials: boolean;
  /** Whether the gateway has storage, and so takes an upload in parts. */
  parts?: boolean | undefined;
}

/** The settings that a grant fixes for every import, so that a caller can tell what their import will do. */
export interface Terms {
  dialect: FileDialect;
  zone?: string | undefined;
  /** Whether the grant says which of the file's columns go where. */
  fixesColumns: boolean;
  /** If so, that mapping. */
  columns?: CallerOptions['columns'];
  /** The columns whose cells go to a `transform`. */
  transforms?: string[] | undefined;
  /** Whether stored rows that the file lacks are removed. */
  replaces: boolean;
  /** Set if a row updates the stored one that has its key. `keys` are the key's columns that the caller sees, unless the grant names an index. */
  updates?: { keys: string[] } | undefined;
}

/** The response header that carries the `Terms` with a table's columns, as percent-encoded JSON. */
export const TERMS_HEADER = 'pg-copy-terms';

export const CALLER_OPTIONS = ['dialect', 'columns', 'onError', 'dryRun', 'zone'] as const;

export type CallerOptions = Pick<ImportFileOptions, (typeof CALLER_OPTIONS)[number]>;

/**
 * The options that only a grant may set. A caller's is refused and not ignored, or they might believe that it applied.
 */
export const GRANTED_OPTIONS = [
  ...['set', 'transform', 'onConflict', 'create', 'truncate', 'syncSequences', 'maxRejects'],
  ...['settings', 'wire', 'maxRowBytes', 'allowColumns', 'where', 'filename', 'bom', 'escapeFormulas'],
  ...['lookup', 'validate', 'deleteMissing', 'replace', 'allowEmpty', 'returning', 'messages', 'suggest'],
  ...['names', 'types', 'addColumns', 'emptyAsDefault', 'rebuildIndexes', 'parallel'],
  ...['filter', 'flatten', 'fileColumn', 'ledger', 'commitEvery'],
];

export interface ErrorBody extends Omit<CopyErrorFields, 'detail' | 'cause'> {
  message: string;
  plain?: true | undefined;
  rule?: CheckRule | undefined;
}

/** From a gateway, `plain` marks a message that was written for the person who has the file. */
export type GatewayReject = Reject & Pick<ErrorBody, 'plain' | 'rule'>;

export function errorFrom(body: ErrorBody): CopyError {
  const { message, code, line, column, value, constraint, hint, question, plain, rule } = { ...body };
  return Object.assign(
    new CopyError(message, { code, line, column, value, constraint, hint, question }),
    plain && { plain },
    rule && { rule },
  );
}

export interface StartMessage {
  type: 'start';
  version: number;
  headers?: Record<string, string>;
  options?: object;
  totalBytes?: number | undefined;
  /** Over HTTP: false if nobody listens for rejects. */
  rejects?: boolean;
  /** The client wants the first skipped rows too. They come among the rejects, and have no `code`. */
  skips?: boolean;
  /** Over HTTP: the client reads nothing until it has sent everything. */
  halfDuplex?: boolean;
}

export interface EndMessage {
  type: 'end';
  bytes: number;
  crc32c: number;
}

export interface ProgressCounts {
  bytes: number;
  rows: number;
  rejected: number;
}

export type ClientMessage =
  StartMessage | EndMessage | { type: 'ack'; messages: number } | { type: 'commit' | 'abort' };

export type GatewayMessage =
  | { type: 'ready'; maxExpansion?: number }
  | { type: 'ack'; messages: number }
  | ({ type: 'ack'; messages: number } & ProgressCounts)
  | ({ type: 'progress' } & ProgressCounts)
  | { type: 'rejects'; rejects: Reject[] }
  | { type: 'prepared'; waits?: boolean }
  | LastMessage;

export type LastMessage =
  { type: 'result'; result: ImportResult } | { type: 'error'; status: number; error: ErrorBody };

/** `undefined` unless the text is a JSON object with a `type`. Its other fields are not validated. */
export function parseMessage<Message>(text: string): Message | undefined {
  try {
    const message = JSON.parse(text);
    return typeof message?.type === 'string' ? message : undefined;
  } catch {
    return undefined;
  }
}
