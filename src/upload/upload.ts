import { ignore, onAbort, untilAborted } from '../base/async.js';
import { checkChoice, checkCount, checkRecord, refuseMisplaced } from '../base/error.js';
import { checkOptionNames } from '../base/option-names.js';
import { DIALECT_FIELDS } from '../formats/file-dialect.js';
import { type BinarySource, ignoreEarlyErrors, refuseString, SourceReader } from '../input/source.js';
import type { ImportFileOptions, ImportResult } from '../transfer/import/options.js';
import { type GatewayHeaders, headersOf, tableUrl } from './address.js';
import { UploadConversation } from './conversation.js';
import { describeThrough, type GrantedTable } from './describe.js';
import { dial, TRANSPORTS, type Transport } from './dial.js';
import { CALLER_OPTIONS, type CallerOptions, GRANTED_OPTIONS, PROTOCOL_VERSION } from './protocol.js';

export interface UploadOptions
  extends CallerOptions,
    Pick<ImportFileOptions, 'onReject' | 'onSkip' | 'onProgress' | 'totalBytes' | 'signal'> {
  /** For the gateway's `authorize`. */
  headers?: GatewayHeaders | undefined;
  /** `'auto'`, the default, is HTTP where the gateway has storage or the host has no WebSockets. */
  transport?: Transport | undefined;
}

const UPLOAD_OPTIONS = [
  ...CALLER_OPTIONS,
  ...GRANTED_OPTIONS,
  ...['onReject', 'onSkip', 'onProgress', 'totalBytes', 'signal', 'headers', 'transport'],
];

async function send(
  url: URL,
  headers: Record<string, string>,
  chunks: SourceReader,
  options: UploadOptions,
  stop: AbortController,
) {
  // An option that only a grant may set is sent too, so that the gateway refuses it.
  const forGateway = Object.entries(options).flatMap(([name, value]) => {
    if (GRANTED_OPTIONS.includes(name) && value !== undefined) return [[name, true]];
    return CALLER_OPTIONS.some((allowed) => allowed === name) ? [[name, value]] : [];
  });
  const totalBytes = options.totalBytes ?? chunks.size;
  const link = await dial(url, options.transport ?? 'auto', headers, () => headersOf(options.headers), options.signal);
  const conversation = new UploadConversation(link, stop, { ...options, totalBytes });
  const startMessage = { version: PROTOCOL_VERSION, headers, options: Object.fromEntries(forGateway), totalBytes };
  const listens = { rejects: !!(options.onReject ?? options.onSkip), skips: !!options.onSkip };
  return conversation.run({ type: 'start', ...startMessage, ...listens }, chunks);
}

/**
 * Converts a workbook to typed rows. Returns `undefined` if the source is to be sent as it is: any other file, a
 * stream, or a workbook for a table that we may not describe.
 */
async function openSheet(
  { ranges }: SourceReader,
  describe: () => Promise<GrantedTable>,
  options: UploadOptions,
  signal: AbortSignal,
) {
  const { format = 'xlsx', entry } = options.dialect ?? {};
  if (!ranges || format !== 'xlsx' || entry) return undefined;
  if (
    !/^PK\x03\x04.*(xl\/|\[Content_Types\]|_rels\/|docProps\/)/s.test(
      String.fromCharCode(...(await ranges.slice(0, 512))),
    )
  )
    return undefined;
  const table = await describe().catch(ignore);
  return table ? (await import('./sender-reading.js')).sheetAsTypedRows(ranges, table, options, signal) : undefined;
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
  checkOptionNames(options, UPLOAD_OPTIONS);
  checkOptionNames(options.dialect, DIALECT_FIELDS, 'dialect');
  checkCount('totalBytes', options.totalBytes);
  checkChoice('transport', options.transport, TRANSPORTS);
  const url = tableUrl(gatewayUrl, table);
  const stop = new AbortController();
  const chunks = new SourceReader(source, stop.signal);
  try {
    options.signal?.throwIfAborted();
    const headers = await untilAborted(headersOf(options.headers), options.signal);
    const stopListening = onAbort(options.signal, (reason) => stop.abort(reason));
    const sheet = await openSheet(
      chunks,
      () => describeThrough(String(gatewayUrl), table, headers, stop.signal),
      options,
      stop.signal,
    ).finally(stopListening);
    if (!sheet) return await send(url, headers, chunks, options, stop);
    const rows = new SourceReader(sheet.bytes, stop.signal);
    return await send(url, headers, rows, { ...options, totalBytes: undefined }, stop).finally(
      () => void sheet.close().catch(ignore),
    );
  } finally {
    chunks.close();
  }
}
