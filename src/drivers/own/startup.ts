// From a URL to a session that is ready for its first query.
import { serialize } from 'pg-protocol/dist/serializer.js';
import { platform } from '#platform';
import { ignore, onAbort, untilAborted } from '../../base/async.js';
import { CopyError, messageOf } from '../../base/error.js';
import { UntrustedServer } from '../../transport/transport.js';
import { Authenticator } from '../../wire/authenticate.js';
import type { Config, Server } from '../../wire/config.js';
import { describeRoute, dial, type Link } from '../../wire/dial.js';
import { MessageReader, protocolViolation } from '../../wire/messages.js';
import { reportOf, serverError, toNotice } from '../../wire/server-error.js';
import { type Greeting, Session } from '../../wire/session.js';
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
  return serialize.startup({
    user,
    database,
    ...(name && { application_name: name }),
    ...(keywords.options && { options: keywords.options }),
    ...settingsFromVariables(),
  });
}

async function greet(config: Config, server: Server, link: Link, signal: AbortSignal): Promise<Greeting> {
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
    if (!cancelRequest) return;
    const second = (await dial(config, server, link.security === 'tls', needless)).transport;
    const stopListening = onAbort(deadline, () => second.destroy());
    await second.write(cancelRequest);
    // The server closes this connection once the backend has been signalled.
    await second.read().catch(ignore);
    stopListening();
    second.destroy();
    deadline.throwIfAborted();
  };
  return { transport, reader, parameters, cancel, onNotice: (report) => notify(config, report) };
}

/** A listener that throws must not take the connection with it. */
function notify({ options }: Config, report: Parameters<typeof toNotice>[0]): void {
  (async () => options.onNotice?.(toNotice(report)))().catch(ignore);
}

async function attempt(config: Config, server: Server, encrypt: boolean, signal: AbortSignal): Promise<Greeting> {
  const link = await dial(config, server, encrypt, signal);
  const stopListening = onAbort(signal, () => link.transport.destroy());
  try {
    return await greet(config, server, link, signal);
  } catch (error) {
    link.transport.destroy();
    // pg_hba.conf, or a Worker, may take only the other kind of connection, and these two modes allow either.
    const other = config.sslMode === 'allow' ? !encrypt : config.sslMode === 'prefer' && link.security === 'tls';
    const refused =
      reportOf(error)?.code === '28000' || (error instanceof UntrustedServer && config.sslMode === 'prefer');
    if (!other || config.options.proxy || !refused) throw error;
    return await attempt(config, server, !encrypt, signal);
  } finally {
    stopListening();
  }
}

async function isWanted(driver: SessionDriver, kind: Config['sessionKind']): Promise<boolean> {
  if (kind === 'any') return true;
  const { rows } = await driver.query(
    "SELECT pg_catalog.pg_is_in_recovery(), pg_catalog.current_setting('transaction_read_only')",
  );
  const [standby, readOnly] = [rows[0]?.[0] === 't', rows[0]?.[1] === 'on'];
  return { 'read-write': !readOnly, 'read-only': readOnly, primary: !standby, standby, 'prefer-standby': standby }[
    kind
  ];
}

async function openServer(config: Config, server: Server, kind: Config['sessionKind']): Promise<SessionDriver> {
  const limit = new AbortController();
  const timer = setTimeout(
    () => limit.abort(new Error(`no answer in ${config.timeoutMs / 1000} seconds`)),
    config.timeoutMs,
  );
  const stopListening = onAbort(config.options.signal, (reason) => limit.abort(reason));
  let driver: SessionDriver | undefined;
  try {
    limit.signal.throwIfAborted();
    const encrypt = config.sslMode !== 'disable' && config.sslMode !== 'allow';
    driver = new SessionDriver(new Session(await attempt(config, server, encrypt, limit.signal)));
    if (await untilAborted(isWanted(driver, kind), limit.signal)) return driver;
    throw new Error(`the server does not match target_session_attrs=${kind}`);
  } catch (error) {
    await driver?.close();
    config.options.signal?.throwIfAborted();
    const cause = limit.signal.aborted ? limit.signal.reason : error;
    if (cause instanceof CopyError) throw cause;
    throw new CopyError(`could not connect to ${describeRoute(config, server)}: ${messageOf(cause)}`, {
      code: '08001',
      cause,
    });
  } finally {
    clearTimeout(timer);
    stopListening();
  }
}

/** Tries each server in turn. As in libpq, a refused login ends the search. */
export async function openDriver(config: Config): Promise<SessionDriver> {
  const kinds: Config['sessionKind'][] =
    config.sessionKind === 'prefer-standby' ? ['standby', 'any'] : [config.sessionKind];
  let failure: unknown;
  for (const kind of kinds) {
    for (const server of config.servers) {
      try {
        return await openServer(config, server, kind);
      } catch (error) {
        if (!(error instanceof CopyError) || !['08001', '57P03'].includes(error.code)) throw error;
        failure = error;
      }
    }
  }
  throw failure;
}
