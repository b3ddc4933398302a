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
  describeProxy?(): string;
}

/** What a WebSocket's close codes mean, for those that a proxy is likely to send. */
const CLOSE_CODES: Record<number, string> = {
  1001: 'it is going away',
  1006: 'no goodbye',
  1008: 'against its policy',
  1009: 'a message was too large',
  1011: 'an error of its own',
  1012: 'it is restarting',
};

function describeProxy({ origin }: URL, code: number | undefined): string {
  if (code === undefined) return `the proxy ${origin}`;
  return `the proxy ${origin}, which closed with code ${code}${CLOSE_CODES[code] ? ` (${CLOSE_CODES[code]})` : ''}`;
}

// An address that drops packets, as IPv6 does on some networks, must not use up the default connect_timeout before the
// name's next address is tried. This limit leaves time for a lost first packet to be sent again.
const DEFAULT_TCP_TIMEOUT_MS = 2500;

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
  const named = server.address && server.address !== server.host ? ` (${server.host})` : '';
  const place = isSocket(server) ? socketPath(server) : addressOf(server) + named;
  const origin = typeof proxy === 'function' ? undefined : /^(wss?:\/\/)(?:[^/?#]*@)?([^/?#]*)/.exec(String(proxy));
  return proxy === undefined ? place : `${place} through the proxy${origin ? ` ${origin[1]}${origin[2]}` : ''}`;
}

const isSocket = ({ host, address }: Server) => host.startsWith('/') && !address;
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
  return {
    transport: new WebSocketTransport(channel, 'asked'),
    security: secure ? 'wss' : 'none',
    describeProxy: () => describeProxy(url, channel.closeCode),
  };
}

async function serverAcceptsTls(socket: SocketTransport): Promise<boolean> {
  await socket.write(serialize.requestSsl());
  const answer = await socket.read();
  if (!answer) throw new Error('the server closed the connection');
  const letter = answer.length === 1 ? String.fromCharCode(answer[0] as number) : '';
  if (letter !== 'S' && letter !== 'N') throw new Error('the server did not answer as PostgreSQL does');
  return letter === 'S';
}

/** A name may stand for several servers. Each is tried by its address, and a cancel goes to the same one. */
export async function resolveServer(config: Config, server: Server): Promise<Server[]> {
  if (config.options.proxy !== undefined || server.address || isSocket(server)) return [server];
  const addresses = (await platform.lookUp?.(server.host)) ?? [undefined];
  const tcpTimeoutMs = config.keywords.connect_timeout === undefined ? DEFAULT_TCP_TIMEOUT_MS : undefined;
  return addresses.map((address, at) => ({
    ...server,
    address,
    tcpTimeoutMs: at < addresses.length - 1 ? tcpTimeoutMs : undefined,
  }));
}

/** With `encrypt`, asks for TLS, and goes on without it only if sslmode allows. */
export async function dial(config: Config, server: Server, encrypt: boolean, signal: AbortSignal): Promise<Link> {
  const url = proxyUrl(config, server);
  if (url) return dialProxy(config, url, signal);
  if (isSocket(server)) {
    return { transport: await platform.openSocket({ path: socketPath(server) }, signal), security: 'none' };
  }

  const settings = encrypt ? await tlsSettings(config, server) : undefined;
  const address = { host: server.address ?? server.host, port: server.port };
  const socket = await platform.openSocket(address, signal, {
    keepAliveMs: config.keepAliveMs,
    tcpTimeoutMs: server.tcpTimeoutMs,
  });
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
