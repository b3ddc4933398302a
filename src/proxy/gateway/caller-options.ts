// Reads and checks the few options that an untrusted caller may choose, from a URL's query or an upload's first
// message.
import { quoted } from '../../base/error.js';
import { DIALECT_FIELDS, TEXT_FIELDS } from '../../formats/file-dialect.js';
import { MAX_MESSAGE_BYTES } from '../../transport/channel.js';
import {
  CALLER_OPTIONS,
  type CallerOptions,
  type ClientMessage,
  GRANTED_OPTIONS,
  PROTOCOL_VERSION,
  parseMessage,
  type StartMessage,
} from '../../upload/protocol.js';
import { badRequest, httpError } from './http-error.js';

const isOneOf = (names: readonly string[], name: string) => names.includes(name);

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const forbidden = (name: string) =>
  httpError(403, 'FORBIDDEN_OPTION', `a caller may not choose the option ${quoted(name)}`);

/** An export's dialect is spread among its other options, so nothing but dialect fields may pass. */
function checkDialect(dialect: unknown): void {
  if (!isRecord(dialect)) throw badRequest('dialect must be an object');
  for (const [name, value] of Object.entries(dialect)) {
    if (!isOneOf(DIALECT_FIELDS, name)) throw forbidden(`dialect.${name}`);
    if (isOneOf(TEXT_FIELDS, name) && typeof value !== 'string') throw badRequest(`dialect.${name} must be a string`);
    // The import checks `values` itself, and an export ignores it.
    if (name === 'values') continue;
    if ([value].flat().some((part) => typeof part === 'object')) throw badRequest(`dialect.${name} cannot be that`);
  }
}

/** Checks which options are given. Most of their values are checked later, by the transfer. */
function checkCallerOptions(options: unknown = {}): CallerOptions {
  if (!isRecord(options)) throw badRequest('options must be an object');
  for (const name of Object.keys(options)) if (!isOneOf(CALLER_OPTIONS, name)) throw forbidden(name);
  const { dialect = {}, dryRun = false, onError = 'stop' } = options;
  checkDialect(dialect);
  if (typeof dryRun !== 'boolean') throw badRequest('dryRun must be true or false');
  if (onError !== 'stop' && onError !== 'reject') throw badRequest("onError must be 'stop' or 'reject'");
  return options;
}

/** Parses a query parameter. A text field is taken as written. Any other is JSON, or else a string or a list. */
function valueOf(name: string, text: string): unknown {
  if (isOneOf(TEXT_FIELDS, name) || name === 'zone') return text;
  try {
    return JSON.parse(text);
  } catch {
    if (/^\s*[[{]/.test(text)) throw badRequest(`${name} is not valid JSON`);
    return /^(columns|force)/.test(name) && text !== '*' ? text.split(',') : text;
  }
}

/** A parameter that is no option is left for `authorize`, as a link's token may be. */
export function optionsInQuery({ url }: Request): CallerOptions {
  const options: Record<string, unknown> = {};
  const fields: Record<string, unknown> = {};
  for (const [name, text] of new URL(url).searchParams) {
    if (GRANTED_OPTIONS.includes(name) || name === 'query') throw forbidden(name);
    if (isOneOf(DIALECT_FIELDS, name)) fields[name] = valueOf(name, text);
    else if (isOneOf(CALLER_OPTIONS, name)) options[name] = valueOf(name, text);
  }
  const { dialect } = checkCallerOptions(options);
  return checkCallerOptions({ ...options, dialect: { ...dialect, ...fields } });
}

export function compressionInQuery({ url }: Request): 'gzip' | undefined {
  const compression = new URL(url).searchParams.get('compression') ?? undefined;
  if (compression === undefined || compression === 'gzip') return compression;
  throw badRequest('compression must be gzip');
}

export function checkStartMessage(data: string | Uint8Array): StartMessage {
  const message =
    typeof data === 'string' && data.length <= MAX_MESSAGE_BYTES ? parseMessage<ClientMessage>(data) : undefined;
  if (message?.type !== 'start') throw badRequest('the first message must be a start message');
  if (message.version !== PROTOCOL_VERSION)
    throw badRequest(`this gateway speaks version ${PROTOCOL_VERSION} of the protocol`);
  const { totalBytes = -1 } = message;
  return { ...message, totalBytes: Number.isSafeInteger(totalBytes) && totalBytes >= 0 ? totalBytes : undefined };
}

export const optionsOfUpload = (request: Request, { options }: StartMessage): CallerOptions => ({
  ...optionsInQuery(request),
  ...checkCallerOptions(options),
});
