// Opens a transport to a server, as secure as the settings ask.
import { serialize } from 'pg-protocol/dist/serializer.js';
import { platform } from '#platform';
import { onAbort, untilAborted } from '../base/async.js';
import { callerFailure, invalidOption } from '../base/error.js';
import { isLoopback, type SocketTransport, type Transport } from '../transport/transport.js';
import { CREDITS, WebSocketTransport } from '../transport/websocket-transport.js';
import { type Config, cannotHonour, type Server, tlsSettings } from './config.js';

export interface Link {
  transport: Transport;
  security: 'none' | 'tls' | 'wss';
  certificate?: Uint8Array | undefined;
}

const addressOf = ({ host, address = host, port }: Server) =>
  `${address.includes(':') ? `[${address}]` : address}:${port}`;

function proxyUrl({ options: { proxy } }: Config, server: Server): URL | undefined {
  if (proxy === undefined) return undefined;
  let given: string | URL;
  try {
    given = typeof proxy === 'function' ? proxy(server.address ?? server.host, server.port) : proxy;
  } catch (cause) {
    throw callerFailure('the proxy function', 'CALLBACK_FAILED', cause);
  }
  if (!/^wss?:\/\//i.test(String(given))) throw invalidOption('proxy must be a ws: or wss: URL');
  const url = new URL(given);
  if (typeof proxy !== 'function') url.searchParams.set('address', addressOf(server));
  url.search += `${url.search && '&'}${CREDITS.parameter}=${CREDITS.version}`;
  return url;
}

/** For messages. A proxy's URL may hold a token, so only its origin is shown. */
export function describeRoute({ options: { proxy } }: Config, server: Server): string {
  const place = server.host.startsWith('/') ? socketPath(server) : addressOf(server);
  const origin = typeof proxy === 'function' ? undefined : /^(wss?:\/\/)(?:[^/?#]*@)?([^/?#]*)/.exec(String(proxy));
  return proxy === undefined ? place : `${place} through the proxy${origin ? ` ${origin[1]}${origin[2]}` : ''}`;
}

const socketPath = ({ host, port }: Server) => `${host}/.s.PGSQL.${port}`;

async function dialProxy(config: Config, url: URL, signal: AbortSignal): Promise<Link> {
  const { sslMode, options, keywords, keepAliveMs } = config;
  const secure = url.protocol === 'wss:';
  if (sslMode.startsWith('verify') || keywords.sslcert || (keywords.sslrootcert ?? 'system') !== 'system') {
    const setting = sslMode.startsWith('verify') ? `sslmode=${sslMode}` : keywords.sslcert ? 'sslcert' : 'sslrootcert';
    throw cannotHonour(
      setting,
      'through a proxy there is no TLS with the database itself. With wss:, sslmode=require verifies the proxy',
    );
  }
  if (!secure && sslMode === 'require')
    throw cannotHonour(options.tls ? 'tls' : 'sslmode=require', 'a ws: proxy is not encrypted. Use wss:');
  if (!secure && sslMode !== 'disable' && !isLoopback(url.hostname)) {
    throw cannotHonour(`sslmode=${sslMode}`, 'a ws: proxy is not encrypted. Use wss:, or say sslmode=disable');
  }
  const channel = await platform.openWebSocket(url, options.tls, signal, { keepAliveMs });
  return { transport: new WebSocketTransport(channel, 'asked'), security: secure ? 'wss' : 'none' };
}

async function serverAcceptsTls(socket: SocketTransport): Promise<boolean> {
  await socket.write(serialize.requestSsl());
  const answer = await socket.read();
  if (!answer) throw new Error('the server closed the connection');
  const letter = answer.length === 1 ? String.fromCharCode(answer[0] as number) : '';
  if (letter !== 'S' && letter !== 'N') throw new Error('the server did not answer as PostgreSQL does');
  return letter === 'S';
}

/** With `encrypt`, asks for TLS, and goes on without it only if sslmode allows. */
export async function dial(config: Config, server: Server, encrypt: boolean, signal: AbortSignal): Promise<Link> {
  const url = proxyUrl(config, server);
  if (url) return dialProxy(config, url, signal);
  if (server.host.startsWith('/') && !server.address) {
    return { transport: await platform.openSocket({ path: socketPath(server) }, signal), security: 'none' };
  }

  const settings = encrypt ? await tlsSettings(config, server) : undefined;
  const address = { host: server.address ?? server.host, port: server.port };
  const socket = await platform.openSocket(address, signal, { keepAliveMs: config.keepAliveMs });
  const stopListening = onAbort(signal, () => socket.destroy());
  try {
    if (settings && (config.keywords.sslnegotiation === 'direct' || (await serverAcceptsTls(socket)))) {
      const transport = await untilAborted(socket.startTls(settings), signal);
      return { transport, security: 'tls', certificate: transport.certificate };
    }
    if (!['disable', 'allow', 'prefer'].includes(config.sslMode)) {
      throw new Error(`the server does not accept TLS, which sslmode=${config.sslMode} demands`);
    }
    return { transport: socket, security: 'none' };
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    stopListening();
  }
}
