// A libpq URL and the PG* variables, as libpq's keywords. No message here repeats a part of the
// URL that could be a password.
import { platform } from '#platform';
import { type CopyError, invalidOption, quoted } from '../base/error.js';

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

/** Leaving these out changes neither the safety of a connection nor where its data goes. */
const IGNORED = [
  // libpq's.
  'client_encoding gssdelegation gsslib keepalives_count keepalives_interval krbsrvname load_balance_hosts',
  'max_protocol_version sslcompression sslsni tcp_user_timeout',
  // What tunes the pools of Prisma, Postgres.js and node-postgres, and the marks that hosts add.
  'connection_limit max_connection_lifetime max_idle_connection_lifetime pgbouncer pool_timeout socket_timeout',
  'statement_cache_size fetch_types idle_timeout max max_lifetime prepare uselibpqcompat supa workaround',
].flatMap((names) => names.split(' '));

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

/** Passing over `sslMode=verify-full` would connect with less safety than was meant. */
function unknownKeyword(keyword: string, query: string): CopyError {
  const bare = (name: string) => name.toLowerCase().replace(/[-_]/g, '');
  const meant = Object.keys(VARIABLES).find((known) => bare(known) === bare(keyword));
  if (meant) return invalidOption(`the database URL has ${quoted(keyword)} where it needs ${meant}=…`);
  // Before an @, it may be part of a password that has a ? in it.
  const shown = query.includes('%40') ? '' : ` ${quoted(keyword)}`;
  return invalidOption(
    `the database URL has an unknown parameter${shown}`,
    keyword.startsWith('ssl')
      ? 'Use sslmode, sslrootcert, sslcert and sslkey, as for psql.'
      : 'Remove it. A setting of the server goes in options, as in options=-c%20lock_timeout%3D5s.',
  );
}

// The URL class would refuse several hosts, and read a + in a parameter as a space.
const URL_PARTS = /^postgres(?:ql)?:\/\/(?:([^/]*)@)?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/s;
const HOST_AND_PORT = /^(?:\[([^\]]*)\]|([^:]*))(?::(\d*))?$/;

function parseUrl(url: string): Keywords {
  // An @ in the parameters ends no user name.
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
    const [keyword, text] = [decode(name), decode(value.join('='))];
    if (Object.hasOwn(VARIABLES, keyword) && value.length > 0) given[keyword] = text;
    else if (/^(require)?ssl$/.test(keyword)) {
      if (!/^(true|1|false|0)$/.test(text)) throw invalidOption(`${keyword} must be true or false`, 'Or use sslmode.');
      // It must not weaken an sslmode that came before it.
      if (/true|1/.test(text) && !given.sslmode?.startsWith('verify')) given.sslmode = 'require';
    } else if (!IGNORED.includes(keyword)) throw unknownKeyword(keyword, query);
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
