// A CancelRequest for a client's statement, on a second connection that is as secure as the first.
import { once } from 'node:events';
import { connect, isIP, type NetConnectOpts, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls } from 'node:tls';
import { serialize } from 'pg-protocol/dist/serializer.js';
import { ignore, untilAborted } from '../../base/async.js';
import { clientOf, type PgClient, type PgConnection } from './internals.js';

function tlsOptions({ connection: { ssl, sslNegotiation }, host }: PgClient): ConnectionOptions {
  return {
    host,
    // The client hides its key from enumeration.
    ...(typeof ssl === 'object' && { ...ssl, key: ssl.key }),
    ...(!isIP(host) && { servername: host }),
    ...(sslNegotiation === 'direct' && { ALPNProtocols: ['postgresql'] }),
  };
}

async function sendCancel(
  client: PgClient,
  address: NetConnectOpts,
  deadline: AbortSignal,
  needless: AbortSignal,
): Promise<void> {
  const { connection, processID, secretKey } = client;
  if (processID === null || secretKey === null) return;
  let socket: Socket = connect(address).on('error', ignore);
  const closed = new Promise((resolve) => socket.once('close', resolve));
  const refused = () => Promise.reject(new Error('the connection closed'));
  const next = (event: string) => untilAborted(Promise.race([once(socket, event), closed.then(refused)]), needless);
  try {
    await next('connect');
    if (connection.ssl) {
      if (connection.sslNegotiation !== 'direct') {
        socket.write(serialize.requestSsl());
        if (String(await next('data')) !== 'S') return;
      }
      socket = connectTls({ ...tlsOptions(client), socket }).on('error', ignore);
      await next('secureConnect');
    }
    socket.resume().write(serialize.cancel(processID, secretKey));
    // The server closes this connection once the backend has been signalled.
    await untilAborted(closed, deadline);
  } finally {
    socket.destroy();
  }
}

/** The cancel does nothing where a stream of the caller's making hides the way to the server. */
export function cancellerFor(
  connection: PgConnection,
): (deadline: AbortSignal, needless?: AbortSignal) => Promise<void> {
  // The socket's own peer, since a name may stand for several servers. A closed socket no longer knows it.
  const { remoteAddress, remotePort, encrypted } = connection.stream;
  return async (deadline, needless = deadline) => {
    const client = clientOf(connection);
    if (!client || (encrypted && !connection.ssl)) return;
    if (remoteAddress && remotePort)
      await sendCancel(client, { host: remoteAddress, port: remotePort }, deadline, needless);
    else if (client.host.startsWith('/'))
      await sendCancel(client, { path: `${client.host}/.s.PGSQL.${client.port}` }, deadline, needless);
  };
}
