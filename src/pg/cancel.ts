// A CancelRequest for a client's statement, on a second connection that is as secure as the first.
import { once } from 'node:events';
import { connect, isIP, type NetConnectOpts, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls } from 'node:tls';
import { serialize } from 'pg-protocol/dist/serializer.js';
import { ignore, onAbort, untilAborted } from '../base/async.js';
import { clientOf, type PgClient, type PgConnection } from './internals.js';

/** The socket's own peer, since a name may stand for several servers. Unknown for a stream of the caller's making. */
function addressOf({ connection: { stream, ssl }, host, port }: PgClient): NetConnectOpts | undefined {
  if (stream.encrypted && !ssl) return undefined;
  if (stream.remoteAddress && stream.remotePort) return { host: stream.remoteAddress, port: stream.remotePort };
  return host.startsWith('/') ? { path: `${host}/.s.PGSQL.${port}` } : undefined;
}

function tlsOptions({ connection: { ssl, sslNegotiation }, host }: PgClient): ConnectionOptions {
  return {
    host,
    // The client hides its key from enumeration.
    ...(typeof ssl === 'object' && { ...ssl, key: ssl.key }),
    ...(!isIP(host) && { servername: host }),
    ...(sslNegotiation === 'direct' && { ALPNProtocols: ['postgresql'] }),
  };
}

/** Resolves once the backend has been signalled, or if there is no way to ask. */
export async function cancelStatement(connection: PgConnection, deadline: AbortSignal): Promise<void> {
  const client = clientOf(connection);
  const address = client && addressOf(client);
  if (!address || client.processID === null || client.secretKey === null) return;
  let socket: Socket = connect(address).on('error', ignore);
  const closed = new Promise((resolve) => socket.once('close', resolve));
  const hangUp = () => socket.destroy();
  const stopListening = onAbort(deadline, hangUp);
  const next = (event: string) =>
    Promise.race([once(socket, event), closed.then(() => Promise.reject(new Error('the connection closed')))]);
  try {
    await next('connect');
    if (connection.stream.encrypted) {
      if (connection.sslNegotiation !== 'direct') {
        socket.write(serialize.requestSsl());
        if (String(await next('data')) !== 'S') return;
      }
      socket = connectTls({ ...tlsOptions(client), socket }).on('error', ignore);
      await next('secureConnect');
    }
    socket.resume().write(serialize.cancel(client.processID, client.secretKey));
    // The server closes this connection once the backend has been signalled.
    await untilAborted(closed, deadline);
  } finally {
    stopListening();
    hangUp();
  }
}
