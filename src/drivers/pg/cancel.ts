// Sends a CancelRequest for a node-postgres client's statement. It uses a second connection of the client's own class,
// so it is as secure as the first and takes the same route: TCP, a Unix socket or Neon's WebSocket.
import { serialize } from 'pg-protocol/dist/serializer.js';
import { deferred, untilAborted } from '../../base/async.js';
import { clientOf, isNeonSocket, type PgClient, type PgConnection } from './internals.js';

type Address = [port: number, host: string] | [path: string];

const isAddress = (host: string) => /^[\d.]+$|:/.test(host);

function secondConnection({ connection, host }: PgClient): PgConnection {
  const { ssl, sslNegotiation, stream } = connection;
  const copyOf = <T extends object>(original: T, settings?: object) =>
    new (original.constructor as new (settings?: object) => T)(settings);
  return copyOf(connection, {
    sslNegotiation,
    // We dial an address, and the certificate is for the name. The client hides its key from enumeration.
    ssl: ssl && {
      host,
      ...(typeof ssl === 'object' && { ...ssl, key: ssl.key }),
      ...(!isAddress(host) && { servername: host }),
    },
    stream: isNeonSocket(stream) ? Object.assign(copyOf(stream), { opts: stream.opts }) : undefined,
  });
}

async function sendCancel(client: PgClient, address: Address, deadline: AbortSignal, needless: AbortSignal) {
  const { processID, secretKey } = client;
  if (processID === null || secretKey === null) throw new Error('the server gave no key');
  const ready = deferred();
  const closed = deferred();
  const second = secondConnection(client);
  const onEnd = () => {
    ready.reject(new Error('the connection closed'));
    closed.resolve();
  };
  second.on('error', onEnd).on('end', onEnd);
  second.once('connect', () => {
    if (!second.ssl) ready.resolve();
    else if (second.sslNegotiation !== 'direct') second.requestSsl();
  });
  // Node's socket still has its handshake to make.
  second.once('sslconnect', () => second.stream.once('secureConnect', ready.resolve));
  try {
    second.connect(...address);
    await untilAborted(ready.promise, needless);
    second.stream.write(serialize.cancel(processID, secretKey));
    // The server closes this connection once the backend has been signalled.
    await untilAborted(closed.promise, deadline);
  } finally {
    second.stream.destroy();
  }
}

/**
 * Returns a function that cancels. It fails if the caller gave the client a custom stream, which hides the server's
 * address.
 */
export function cancellerFor(
  connection: PgConnection,
): (deadline: AbortSignal, needless?: AbortSignal) => Promise<void> {
  // The socket's own peer, since a name may stand for several servers. A closed socket no longer knows it.
  const { remoteAddress, remotePort, encrypted } = connection.stream;
  const addressOf = ({ host, port }: PgClient): Address | undefined => {
    if (isNeonSocket(connection.stream)) return [port, host];
    if (encrypted && !connection.ssl) return undefined;
    if (remoteAddress && remotePort) return [remotePort, remoteAddress];
    return host.startsWith('/') ? [`${host}/.s.PGSQL.${port}`] : undefined;
  };
  return async (deadline, needless = deadline) => {
    const client = clientOf(connection);
    const address = client && addressOf(client);
    if (!client || !address) throw new Error('the way to the server is not known');
    await sendCancel(client, address, deadline, needless);
  };
}
