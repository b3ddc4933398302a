// Parses a libpq URL and the PG* variables into libpq's keywords. No error message here repeats a part of the URL that
// could be a password.
import { platform } from '#platform';
import { invalidOption, quoted } from '../base/error.js';
import { nearestName } from '../base/option-names.js';

const VARIABLES = {
  host: 'PGHOST',
  hostaddr: 'PGHOSTADDR',
  port: 'PGPORT',
  dbname: 'PGDATABASE',
  user: 'PGUSER',
  password: 'PGPASSWORD',
  passfile: 'PGPASSFILE',
  options: 'PGOPTIONS',
  application_name: 'PGAPPNAME',
  fallback_application_name: '',
  connect_timeout: 'PGCONNECT_TIMEOUT',
  keepalives: '',
  keepalives_idle: '',
  target_session_attrs: 'PGTARGETSESSIONATTRS',
  channel_binding: 'PGCHANNELBINDING',
  require_auth: 'PGREQUIREAUTH',
  sslmode: 'PGSSLMODE',
  sslnegotiation: 'PGSSLNEGOTIATION',
  sslrootcert: 'PGSSLROOTCERT',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
  sslpassword: '',
  sslcrl: 'PGSSLCRL',
  sslcertmode: 'PGSSLCERTMODE',
  ssl_min_protocol_version: 'PGSSLMINPROTOCOLVERSION',
  ssl_max_protocol_version: 'PGSSLMAXPROTOCOLVERSION',
  sslcrldir: 'PGSSLCRLDIR',
  gssencmode: 'PGGSSENCMODE',
  requirepeer: 'PGREQUIREPEER',
  service: 'PGSERVICE',
  // Prisma's.
  schema: '',
} as const;

/** Parameters that look like security settings, but are safe to ignore. */
const HARMLESS = ['gssdelegation', 'gsslib', 'sslcompression', 'sslsni', 'sslaccept=accept_invalid_certs'];

export type Keywords = { [Keyword in keyof typeof VARIABLES]?: string };

function decode(text: string): string {
  try {
    const decoded = decodeURIComponent(text);
    if (!decoded.includes('\0')) return decoded;
  } catch {
    // Reported below.
  }
  throw invalidOption('the database URL has a bad percent-escape', 'Write a % in a password as %25.');
}

/**
 * Refuses an unknown parameter that looks misspelt or concerns security: ignoring `sslMode=verify-full` would connect
 * less safely than was meant. Any other is ignored, since one URL may also serve Prisma or a pooler, which have their
 * own.
 */
function checkUnknownKeyword(keyword: string, text: string, query: string): void {
  if (HARMLESS.includes(keyword) || HARMLESS.includes(`${keyword}=${text}`)) return;
  const meant = nearestName(keyword, Object.keys(VARIABLES));
  if (meant) throw invalidOption(`the database URL has ${quoted(keyword)} where it needs ${meant}=…`);
  if (!/^(ssl|tls|gss|require|channel)/i.test(keyword)) return;
  // Before an @, it may be part of a password that has a ? in it.
  const shown = query.includes('%40') ? '' : ` ${quoted(keyword)}`;
  throw invalidOption(
    `the database URL has an unknown parameter${shown}`,
    'Use sslmode, sslrootcert, sslcert and sslkey, as for psql.',
  );
}

// The URL class would refuse several hosts, and read a + in a parameter as a space.
const URL_PARTS = /^postgres(?:ql)?:\/\/(?:([^/]*)@)?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/s;
const HOST_AND_PORT = /^(?:\[([^\]]*)\]|([^:]*))(?::(\d*))?$/;

function parseUrl(url: string): Keywords {
  // An @ among the parameters must not be taken for the end of the user name.
  const protectedUrl = url.replace(
    /^([^?]*)(\?[\w%]+=.*)$/s,
    (_, start, query) => start + query.replaceAll('@', '%40'),
  );
  const [, credentials = '', servers, dbname = '', query = ''] = URL_PARTS.exec(protectedUrl) ?? [];
  const hosts = servers?.split(',').map((server) => HOST_AND_PORT.exec(server));
  if (!hosts?.every((host) => host !== null) || dbname.includes('@')) {
    throw invalidOption(
      'the database URL must look like postgres://user:password@host:port/database',
      'Percent-encode any / ? or @ in the user, password or database.',
    );
  }
  const [user = '', ...password] = credentials.split(':');
  const given: Record<string, string> = {
    user: decode(user),
    password: decode(password.join(':')),
    host: hosts.map((host) => decode(host[1] ?? host[2] ?? '')).join(),
    port: hosts.map((host) => host[3] ?? '').join(),
    dbname: decode(dbname),
  };
  for (const pair of query.split('&').filter(Boolean)) {
    const [name = '', ...value] = pair.split('=');
    const keyword = decode(name);
    const text = decode(value.join('='));
    if (Object.hasOwn(VARIABLES, keyword) && value.length > 0) given[keyword] = text;
    else if (/^(require)?ssl$/.test(keyword)) {
      if (!/^(true|1|false|0)$/.test(text)) throw invalidOption(`${keyword} must be true or false`, 'Or use sslmode.');
      // It must not weaken an sslmode that came before it.
      if (/true|1/.test(text) && !given.sslmode?.startsWith('verify')) given.sslmode = 'require';
    } else checkUnknownKeyword(keyword, text, query);
  }
  return given;
}

export function readKeywords(url: string | URL | undefined): Keywords {
  const text = url === undefined ? platform.variable('DATABASE_URL') : String(url);
  const given = text === undefined ? {} : parseUrl(text);
  const entries = Object.entries(VARIABLES) as [keyof Keywords, string][];
  return Object.fromEntries(
    entries.map(([keyword, variable]) => [
      keyword,
      given[keyword] || (variable ? platform.variable(variable) : undefined),
    ]),
  );
}
