// A libpq URL and the PG* variables, as libpq's keywords. No message here repeats a part of the
// URL that could be a password.
import { platform } from '#platform';
import { invalidOption } from '../base/error.js';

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
} as const;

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
  for (const pair of query.split('&')) {
    const [name = '', ...value] = pair.split('=');
    const [keyword, text] = [decode(name), decode(value.join('='))];
    if (Object.hasOwn(VARIABLES, keyword)) given[keyword] = text;
    else if ((keyword === 'ssl' && text === 'true') || (keyword === 'requiressl' && text === '1'))
      given.sslmode = 'require';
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
