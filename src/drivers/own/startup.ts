// Opens our own connection: tries each server, logs in, and returns a driver that is ready for its first query.
import { serialize } from 'pg-protocol/dist/serializer.js';
import { platform } from '#platform';
import { ignore, onAbort, untilAborted } from '../../base/async.js';
import { CopyError, messageOf, quoted } from '../../base/error.js';
import { UntrustedServer } from '../../transport/transport.js';
import { Authenticator } from '../../wire/authenticate.js';
import { type Config, cannotHonour, type Server } from '../../wire/config.js';
import { describeRoute, dial, type Link, resolveServer } from '../../wire/dial.js';
import { MessageReader, protocolViolation } from '../../wire/messages.js';
import { reportOf, serverError, toNotice } from '../../wire/server-error.js';
import { Session, type SessionSetup } from '../../wire/session.js';
import { SessionDriver } from './session-driver.js';

/** libpq sends these too, so a file means here what it means to psql. */
function settingsFromVariables(): Record<string, string> {
  const settings = Object.entries({ timezone: platform.variable('PGTZ'), datestyle: platform.variable('PGDATESTYLE') });
  return Object.fromEntries(
    settings.flatMap(([name, value]) => (value && !/^default$/i.test(value) ? [[name, value]] : [])),
  );
}

function startupMessage({ user, database, keywords }: Config): Uint8Array {
  const name = keywords.application_name ?? keywords.fallback_application_name;
  const { schema } = keywords;
  return serialize.startup({
    user,
    database,
    ...(name && { application_name: name }),
    ...(keywords.options && { options: keywords.options }),
    // Prisma puts schema=public in most URLs, and a pooler may refuse any search_path.
    ...(schema && schema !== 'public' && { search_path: `"${schema.replaceAll('"', '""')}"` }),
    ...settingsFromVariables(),
  });
}

async function logIn(config: Config, server: Server, link: Link, signal: AbortSignal): Promise<SessionSetup> {
  const { transport } = link;
  const reader = new MessageReader();
  const authenticator = new Authenticator(config, server, link);
  const parameters = new Map<string, string>();
  let cancelRequest: Uint8Array | undefined;
  let ready = false;
  await transport.write(startupMessage(config));
  while (!ready) {
    const chunk = await transport.read();
    if (!chunk) throw new Error('the connection closed before the server had answered');
    for (const message of reader.read(chunk)) {
      if (message.name === 'error') throw serverError(message);
      if (message.name === 'notice') notify(config, message);
      else if (message.name === 'parameterStatus') parameters.set(message.parameterName, message.parameterValue);
      else if (message.name === 'backendKeyData')
        cancelRequest = serialize.cancel(message.processID, message.secretKey);
      else if (message.name === 'readyForQuery') ready = true;
      else if (message.name === 'authenticationOk') {
        authenticator.finish();
        reader.authenticated = true;
      } else {
        const reply = await untilAborted(authenticator.answer(message), signal);
        if (reply) await transport.write(reply);
      }
    }
  }
  if (!reader.authenticated) throw protocolViolation('it was ready before it had let us in');

  const cancel = async (deadline: AbortSignal, needless = deadline) => {
    if (!cancelRequest) throw new Error('the server gave no key');
    const second = (await dial(config, server, link.security === 'tls', needless)).transport;
    const stopListening = onAbort(deadline, () => second.destroy());
    await second.write(cancelRequest);
    // The server closes this connection once it has taken the request.
    await second.read().catch(ignore);
    stopListening();
    second.destroy();
    deadline.throwIfAborted();
  };
  const { describeProxy } = link;
  return { transport, reader, parameters, cancel, describeProxy, onNotice: (report) => notify(config, report) };
}

/** A listener that throws must not take the connection with it. */
function notify({ options }: Config, report: Parameters<typeof toNotice>[0]): void {
  (async () => options.onNotice?.(toNotice(report)))().catch(ignore);
}

async function attempt(config: Config, server: Server, encrypt: boolean, signal: AbortSignal): Promise<SessionSetup> {
  let link: Link | undefined;
  let stopListening = ignore;
  try {
    link = await dial(config, server, encrypt, signal);
    stopListening = onAbort(signal, () => link?.transport.destroy());
    return await logIn(config, server, link, signal);
  } catch (error) {
    link?.transport.destroy();
    // pg_hba.conf may take only the other kind of connection, or TLS may fail, and these two modes allow either kind.
    const untrusted = error instanceof UntrustedServer;
    const refused = reportOf(error)?.code === '28000';
    const tryOther =
      config.sslMode === 'allow'
        ? !encrypt && refused
        : config.sslMode === 'prefer' && (untrusted || (refused && link?.security === 'tls'));
    if (!tryOther || config.options.proxy) throw error;
    return await attempt(config, server, !encrypt, signal).catch((second) => {
      // The server's "no encryption" would hide why there was none.
      if (untrusted && reportOf(second)?.code === '28000')
        second.message += `. TLS was tried first: ${messageOf(error)}`;
      throw second;
    });
  } finally {
    stopListening();
  }
}

/** A pooler may drop the search_path that we asked for, and the server takes one that names no schema. */
async function checkSchema(driver: SessionDriver, schema: string | undefined): Promise<void> {
  if (!schema) return;
  const current = (await driver.query('SELECT pg_catalog.current_schema()')).rows[0]?.[0];
  if (current === schema) return;
  throw cannotHonour(
    `schema=${schema}`,
    current ? `the session's schema is ${quoted(current)}` : 'there is no such schema, or the user may not use it',
    current ? 'Take schema out of the URL, and name each table with its schema.' : undefined,
  );
}

async function isWanted(driver: SessionDriver, kind: Config['sessionKind']): Promise<boolean> {
  if (kind === 'any') return true;
  const { rows } = await driver.query(
    "SELECT pg_catalog.pg_is_in_recovery(), pg_catalog.current_setting('transaction_read_only')",
  );
  const standby = rows[0]?.[0] === 't';
  const readOnly = rows[0]?.[1] === 'on';
  return { 'read-write': !readOnly, 'read-only': readOnly, primary: !standby, standby, 'prefer-standby': standby }[
    kind
  ];
}

/** Gives `work` the time that connect_timeout allows, and says of a failure which server it was. */
async function withConnectTimeout<T>(
  config: Config,
  server: Server,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const limit = new AbortController();
  const timer = setTimeout(
    () => limit.abort(new Error(`no answer in ${config.timeoutMs / 1000} seconds`)),
    config.timeoutMs,
  );
  const stopListening = onAbort(config.options.signal, (reason) => limit.abort(reason));
  try {
    limit.signal.throwIfAborted();
    return await work(limit.signal);
  } catch (error) {
    config.options.signal?.throwIfAborted();
    const cause = limit.signal.aborted ? limit.signal.reason : error;
    if (cause instanceof CopyError) throw cause;
    throw new CopyError(`could not connect to ${describeRoute(config, server)}: ${messageOf(cause)}`, {
      code: '08001',
      cause: cause instanceof UntrustedServer ? (cause.cause ?? cause) : cause,
    });
  } finally {
    clearTimeout(timer);
    stopListening();
  }
}

async function openServer(config: Config, server: Server, kind: Config['sessionKind'], signal: AbortSignal) {
  const encrypt = config.sslMode !== 'disable' && config.sslMode !== 'allow';
  const driver = new SessionDriver(new Session(await attempt(config, server, encrypt, signal)));
  try {
    if (!(await untilAborted(isWanted(driver, kind), signal)))
      throw new Error(`the server does not match target_session_attrs=${kind}`);
    await untilAborted(checkSchema(driver, config.keywords.schema), signal);
    return driver;
  } catch (error) {
    await driver.close();
    throw error;
  }
}

/** Tries each address of each host in turn. As in libpq, a refused login ends the search. */
export async function openDriver(config: Config): Promise<SessionDriver> {
  const kinds: Config['sessionKind'][] =
    config.sessionKind === 'prefer-standby' ? ['standby', 'any'] : [config.sessionKind];
  let failures: CopyError[] = [];
  const recordFailure = (error: unknown): undefined => {
    if (!(error instanceof CopyError) || !['08001', '57P03'].includes(error.code)) throw error;
    failures.push(error);
  };
  for (const kind of kinds) {
    failures = [];
    for (const host of config.servers) {
      const servers = await withConnectTimeout(config, host, (signal) =>
        untilAborted(resolveServer(config, host), signal),
      ).catch(recordFailure);
      for (const server of servers ?? []) {
        const driver = await withConnectTimeout(config, server, (signal) =>
          openServer(config, server, kind, signal),
        ).catch(recordFailure);
        if (driver) return driver;
      }
    }
  }
  // A server that is starting up says more than an address where nothing listens.
  const failure = failures.findLast(({ code }) => code === '57P03') ?? (failures.at(-1) as CopyError);
  failure.message = failures.map(({ message }) => message).join('; ');
  throw failure;
}
