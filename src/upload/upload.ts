import { platform } from '#platform';
import { onAbort, untilAborted } from '../base/async.js';
import { CopyError, checkCount, checkRecord, messageOf, refuseMisplaced } from '../base/error.js';
import { DIALECT_FIELDS } from '../formats/file-dialect.js';
import { type BinarySource, ignoreEarlyErrors, refuseString, SourceReader } from '../input/source.js';
import type { ImportFileOptions, ImportResult } from '../transfer/import/options.js';
import type { Channel } from '../transport/channel.js';
import { type GatewayHeaders, headersOf, tableUrl } from './address.js';
import { UploadConversation } from './conversation.js';
import { CALLER_OPTIONS, type CallerOptions, GRANTED_OPTIONS, PROTOCOL_VERSION } from './protocol.js';

export interface UploadOptions
  extends CallerOptions,
    Pick<ImportFileOptions, 'onReject' | 'onProgress' | 'totalBytes' | 'signal'> {
  /** For the gateway's `authorize`. */
  headers?: GatewayHeaders | undefined;
}

const CONNECT_TIMEOUT_MS = 30_000;

async function dial(url: URL, signal: AbortSignal | undefined): Promise<Channel> {
  const limit = new AbortController();
  const timer = setTimeout(
    () => limit.abort(new Error(`no answer in ${CONNECT_TIMEOUT_MS / 1000} seconds`)),
    CONNECT_TIMEOUT_MS,
  );
  const stopListening = onAbort(signal, (reason) => limit.abort(reason));
  try {
    return await platform.openWebSocket(url, undefined, limit.signal);
  } catch (cause) {
    signal?.throwIfAborted();
    throw new CopyError(`could not connect to the gateway ${url.origin}: ${messageOf(cause)}`, {
      code: '08001',
      cause,
    });
  } finally {
    clearTimeout(timer);
    stopListening();
  }
}

/** Loads a file into a table through a gateway: all of it, or none. */
export async function upload(
  gatewayUrl: string | URL,
  table: string,
  source: BinarySource,
  options: UploadOptions = {},
): Promise<ImportResult> {
  refuseString(source, 'upload');
  ignoreEarlyErrors(source);
  checkRecord('the options', options);
  refuseMisplaced(options, DIALECT_FIELDS, 'the option dialect');
  checkCount('totalBytes', options.totalBytes);
  const url = new URL(tableUrl(gatewayUrl, table).href.replace('http', 'ws'));
  const stop = new AbortController();
  const chunks = new SourceReader(source, stop.signal);
  try {
    options.signal?.throwIfAborted();
    const headers = await untilAborted(headersOf(options.headers), options.signal);
    // One that only a grant may set goes too, for the gateway to refuse.
    const forGateway = Object.entries(options).flatMap(([name, value]) => {
      if (GRANTED_OPTIONS.includes(name) && value !== undefined) return [[name, true]];
      return CALLER_OPTIONS.some((allowed) => allowed === name) ? [[name, value]] : [];
    });
    const totalBytes = options.totalBytes ?? chunks.size;
    const conversation = new UploadConversation(await dial(url, options.signal), stop, { ...options, totalBytes });
    const opening = { version: PROTOCOL_VERSION, headers, options: Object.fromEntries(forGateway), totalBytes };
    return await conversation.run({ type: 'start', ...opening }, chunks);
  } finally {
    chunks.close();
  }
}
