// The gateway's protocol, which docs/gateway.md describes.
import { viewOf } from '../base/bytes.js';
import { CopyError, type CopyErrorFields } from '../base/error.js';
import { checksum } from '../core/stateless.js';
import type { ImportFileOptions, ImportResult } from '../transfer/import/options.js';
import { MAX_MESSAGE_BYTES } from '../transport/channel.js';

export const PROTOCOL_VERSION = 1;

/** How many binary messages either side may have unacknowledged. */
export const WINDOW_MESSAGES = 16;

/** The gateway says something at least this often. */
export const HEARTBEAT_MS = 15_000;

export const CRC_BYTES = 4;
export const MAX_CHUNK_BYTES = MAX_MESSAGE_BYTES - CRC_BYTES;

export const CALLER_OPTIONS = ['dialect', 'columns', 'onError', 'dryRun'] as const;

export type CallerOptions = Pick<ImportFileOptions, (typeof CALLER_OPTIONS)[number]>;

/** The options that only a grant may set. Ignored, one of them would let a caller believe that it applied. */
export const GRANTED_OPTIONS = [
  ...['set', 'transform', 'onConflict', 'create', 'truncate', 'syncSequences', 'maxRejects'],
  ...['settings', 'wire', 'maxRowBytes', 'allowColumns', 'where', 'filename', 'bom', 'escapeFormulas'],
];

export interface ErrorBody extends Omit<CopyErrorFields, 'detail' | 'cause'> {
  message: string;
}

export function errorFrom(body: ErrorBody): CopyError {
  const { message, code, line, column, value, constraint, hint } = { ...body };
  return new CopyError(message, { code, line, column, value, constraint, hint });
}

export interface Opening {
  type: 'start';
  version: number;
  headers?: Record<string, string>;
  options?: object;
  totalBytes?: number | undefined;
}

export type ClientMessage =
  | Opening
  | { type: 'end'; bytes: number; crc32c: number }
  | { type: 'ack'; messages: number }
  | { type: 'commit' | 'abort' };

export type GatewayMessage =
  | { type: 'ready' | 'prepared' }
  | { type: 'ack'; messages: number; bytes: number; rows: number; rejected: number }
  | { type: 'result'; result: ImportResult }
  | { type: 'error'; status: number; error: ErrorBody };

/** `undefined` if the text is no JSON object. Its fields are still the sender's word. */
export function parseMessage<Message>(text: string): Message | undefined {
  try {
    const message = JSON.parse(text);
    return typeof message?.type === 'string' ? message : undefined;
  } catch {
    return undefined;
  }
}

/** Fills in the CRC32C of the data that follows it. */
export function sealChunk(message: Uint8Array): Uint8Array {
  viewOf(message).setUint32(0, checksum(message.subarray(CRC_BYTES), 0));
  return message;
}

/** The data, or `undefined` if there is none or its CRC32C is wrong. */
export function openChunk(message: Uint8Array): Uint8Array | undefined {
  const data = message.subarray(CRC_BYTES);
  return data.length > 0 && viewOf(message).getUint32(0) === checksum(data, 0) ? data : undefined;
}
