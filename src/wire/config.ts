// Checks a connection's settings, and finds its TLS files and password as libpq does.
import { platform } from '#platform';
import { decodeText } from '../base/bytes.js';
import { CopyError, callerFailure, checkChoice, invalidOption, quoted } from '../base/error.js';
import { checkOptionNames } from '../base/option-names.js';
import { KEEP_ALIVE_MS, type TlsOptions, type TlsSettings } from '../transport/transport.js';
import type { Notice } from './server-error.js';
import { type Keywords, readKeywords } from './url.js';

export interface ConnectOptions {
  /** A `ws:` or `wss:` URL, which gets `address=host:port`, or a function that gives the whole URL. */
  proxy?: string | URL | ((host: string, port: number) => string | URL) | undefined;
  /** For the database, or with a `wss:` proxy, for the proxy. */
  tls?: TlsOptions | undefined;
  password?: string | (() => string | Promise<string>) | undefined;
  onNotice?: ((notice: Notice) => void) | undefined;
  /** Aborts the connecting, and nothing after it. */
  signal?: AbortSignal | undefined;
}

export interface Server {
  /** A name, an address, or the folder of a Unix socket. */
  host: string;
  /** Where to connect, if not to `host`. */
  address: string | undefined;
  port: number;
  /** How long TCP's handshake may take, where that is less than `connect_timeout`. */
  tcpTimeoutMs?: number | undefined;
}

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;
const AUTH_METHODS = ['password', 'md5', 'scram-sha-256', 'gss', 'sspi', 'oauth', 'none'];
const SESSION_KINDS = ['any', 'read-write', 'read-only', 'primary', 'standby', 'prefer-standby'] as const;

export interface Config {
  keywords: Keywords;
  options: ConnectOptions;
  servers: Server[];
  user: string;
  database: string;
  sslMode: (typeof SSL_MODES)[number];
  sessionKind: (typeof SESSION_KINDS)[number];
  /** For each server. */
  timeoutMs: number;
  keepAliveMs: number;
}

const USUAL_SOCKET_FOLDERS = ['/tmp', '/var/run/postgresql', '/run/postgresql'];
// libpq waits for ever.
const DEFAULT_TIMEOUT_SECONDS = 30;
// The longest keep-alive idle time that Linux accepts.
const LONGEST_IDLE_SECONDS = 32_767;

export function cannotHonour(setting: string, why: string, hint?: string): CopyError {
  return new CopyError(`${setting} cannot be honoured: ${why}`, { code: 'UNSUPPORTED_SETTING', hint });
}

function listServers({ host = '', hostaddr = '', port = '' }: Keywords): Server[] {
  const hosts = host.split(',');
  const addresses = hostaddr.split(',');
  const ports = port.split(',');
  return Array.from({ length: Math.max(hosts.length, addresses.length) }, (_, i) => {
    const number = Number(ports[ports.length === 1 ? 0 : i] || 5432);
    if (!Number.isInteger(number) || number < 1 || number > 65535)
      throw invalidOption('the port must be from 1 to 65535');
    return { host: hosts[i] || addresses[i] || 'localhost', address: addresses[i] || undefined, port: number };
  });
}

function keepAliveMs({ keepalives = '1', keepalives_idle = '0' }: Keywords): number {
  for (const [name, value] of Object.entries({ keepalives, keepalives_idle }))
    if (!Number.isInteger(Number(value))) throw invalidOption(`${name} must be a whole number`);
  if (Number(keepalives) === 0) return 0;
  const seconds = Math.min(Number(keepalives_idle), LONGEST_IDLE_SECONDS);
  return seconds > 0 ? seconds * 1000 : KEEP_ALIVE_MS;
}

/** A misspelt `!scram` would forbid nothing. */
function checkRequireAuth(list: string | undefined): void {
  const methods = list?.split(',') ?? [];
  for (const method of methods) checkChoice('each method of require_auth', method.replace(/^!/, ''), AUTH_METHODS);
  if (new Set(methods.map((method) => method.startsWith('!'))).size > 1)
    throw invalidOption('require_auth must have a ! before all of its methods, or before none');
}

export function readConfig(url: string | URL | undefined, options: ConnectOptions): Config {
  checkOptionNames(options, ['proxy', 'tls', 'password', 'onNotice', 'signal']);
  const keywords = readKeywords(url);
  const sslMode = keywords.sslmode as Config['sslMode'] | undefined;
  const sessionKind = (keywords.target_session_attrs ?? 'any') as Config['sessionKind'];
  checkChoice('sslmode', sslMode, SSL_MODES);
  checkChoice('target_session_attrs', sessionKind, SESSION_KINDS);
  checkChoice('channel_binding', keywords.channel_binding, ['disable', 'prefer', 'require']);
  checkChoice('sslnegotiation', keywords.sslnegotiation, ['postgres', 'direct']);
  checkChoice('gssencmode', keywords.gssencmode, ['disable', 'prefer', 'require']);
  checkChoice('sslcertmode', keywords.sslcertmode, ['disable', 'allow', 'require']);
  checkRequireAuth(keywords.require_auth);
  for (const keyword of ['service', 'requirepeer', 'sslcrldir'] as const) {
    if (keywords[keyword]) throw cannotHonour(keyword, 'it is not supported');
  }
  for (const keyword of ['gssencmode', 'sslcertmode'] as const) {
    if (keywords[keyword] === 'require') throw cannotHonour(`${keyword}=require`, 'it is not supported');
  }
  const demandsTls = [
    options.tls && 'tls',
    keywords.sslrootcert === 'system' && 'sslrootcert=system',
    keywords.sslnegotiation === 'direct' && 'sslnegotiation=direct',
  ].find(Boolean);
  if (demandsTls && sslMode === 'disable')
    throw invalidOption(`${demandsTls} is given, but the URL has sslmode=disable`);

  const user = keywords.user ?? platform.userName();
  if (!user) throw invalidOption('the database URL must name a user');
  const seconds = Number(keywords.connect_timeout ?? DEFAULT_TIMEOUT_SECONDS);
  if (Number.isNaN(seconds)) throw invalidOption('connect_timeout must be a number of seconds');
  const optional = !sslMode || sslMode === 'allow' || sslMode === 'prefer';
  return {
    keywords,
    options,
    servers: listServers(keywords),
    user,
    database: keywords.dbname ?? user,
    sslMode: optional && demandsTls ? 'require' : (sslMode ?? 'prefer'),
    sessionKind,
    timeoutMs: Math.min(seconds > 0 ? seconds * 1000 : Infinity, 2 ** 31 - 1),
    keepAliveMs: keepAliveMs(keywords),
  };
}

async function readKeywordFile(keywords: Keywords, keyword: keyof Keywords, fallback: string) {
  const path = keywords[keyword];
  const bytes = await platform.readFile(path ?? `~/.postgresql/${fallback}`);
  if (path && !bytes) throw cannotHonour(keyword, `the file ${quoted(path)} cannot be read`);
  return bytes;
}

export async function tlsSettings(
  { keywords, options: { tls = {} }, sslMode }: Config,
  server: Server,
): Promise<TlsSettings> {
  const system = keywords.sslrootcert === 'system';
  const ca = tls.ca ?? (system ? undefined : await readKeywordFile(keywords, 'sslrootcert', 'root.crt'));
  // Anyone can get a certificate from a public authority, so the chain alone would prove nothing.
  if (sslMode === 'verify-ca' && !ca) throw cannotHonour('sslmode=verify-ca', 'it needs sslrootcert or tls.ca');
  const byName = sslMode === 'verify-full' || system || (tls.ca !== undefined && sslMode !== 'verify-ca');
  const cert =
    keywords.sslcertmode === 'disable'
      ? undefined
      : (tls.cert ?? (await readKeywordFile(keywords, 'sslcert', 'postgresql.crt')));
  return {
    host: server.host,
    servername: tls.servername,
    verify: byName ? 'name' : ca ? 'chain' : 'none',
    ca,
    cert,
    key: cert && (tls.key ?? (await readKeywordFile(keywords, 'sslkey', 'postgresql.key'))),
    crl: await readKeywordFile(keywords, 'sslcrl', 'root.crl'),
    passphrase: keywords.sslpassword,
    minVersion: keywords.ssl_min_protocol_version,
    maxVersion: keywords.ssl_max_protocol_version,
  };
}

async function passwordFromFile(
  { keywords, user, database }: Config,
  { host, port }: Server,
): Promise<string | undefined> {
  const file = await platform.readFile(keywords.passfile ?? '~/.pgpass', true);
  const unescaped = (field: string) => field.replace(/\\(.)/g, '$1');
  const lines = (file ? decodeText(file).split(/\r?\n/) : []).map((line) =>
    [...`${line}:`.matchAll(/((?:\\.|[^:])*):/g)].map((match) => match[1] as string),
  );
  // libpq knows the socket folder that it was built with as localhost, and any other by its path. We cannot tell which that is.
  const names = !host.startsWith('/')
    ? [host]
    : USUAL_SOCKET_FOLDERS.includes(host)
      ? ['localhost', host]
      : [host, 'localhost'];
  for (const name of names) {
    const wanted = [name, String(port), database, user];
    const password = lines.find(
      (fields) =>
        fields.length > 4 && wanted.every((value, i) => fields[i] === '*' || unescaped(fields[i] ?? '') === value),
    )?.[4];
    if (password !== undefined) return unescaped(password);
  }
  return undefined;
}

export async function findPassword(config: Config, server: Server): Promise<string> {
  const given = config.options.password;
  let password: unknown;
  try {
    password = typeof given === 'function' ? await given() : given;
  } catch (cause) {
    throw callerFailure('the password function', 'CALLBACK_FAILED', cause);
  }
  password ??= config.keywords.password ?? (await passwordFromFile(config, server));
  if (password === undefined) {
    throw new CopyError(`the server asks for a password for user ${quoted(config.user)}, and none was given`, {
      code: '28P01',
    });
  }
  if (typeof password !== 'string' || password.includes('\0'))
    throw invalidOption('the password must be a string with no zero byte');
  return password;
}
