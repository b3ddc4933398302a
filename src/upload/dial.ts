// Connects to a gateway. By default it uses HTTP if the gateway has storage. Otherwise it tries a WebSocket, and falls
// back to HTTP.
import { platform } from '#platform';
import { ignore, onAbort, settlesWithin } from '../base/async.js';
import { CopyError, messageOf } from '../base/error.js';
import { type HeaderSource, HttpLink } from './http/http-link.js';
import { type Link, SocketLink } from './link.js';

export const TRANSPORTS = ['auto', 'websocket', 'http'] as const;

export type Transport = (typeof TRANSPORTS)[number];

const CONNECT_TIMEOUT_MS = 30_000;
// Some hosts neither take a WebSocket nor refuse it.
const HEAD_START_MS = 1500;

function unreachable(url: URL, cause: unknown): CopyError {
  return new CopyError(`could not connect to the gateway ${url.origin}: ${messageOf(cause)}`, { code: '08001', cause });
}

async function openSocket(url: URL, signal: AbortSignal): Promise<Link> {
  const socketUrl = new URL(url.href.replace('http', 'ws'));
  try {
    return new SocketLink(await platform.openWebSocket(socketUrl, undefined, signal));
  } catch (cause) {
    throw unreachable(socketUrl, cause);
  }
}

async function openHttp(
  url: URL,
  headers: Record<string, string>,
  renew: HeaderSource,
  signal: AbortSignal,
): Promise<HttpLink> {
  try {
    return await HttpLink.open(url, headers, renew, signal);
  } catch (cause) {
    if (!(cause instanceof CopyError)) throw unreachable(url, cause);
    if (cause.code !== 'NOT_FOUND') throw cause;
    throw new CopyError(`the gateway ${url.origin} has no route for uploads over HTTP`, {
      code: '08001',
      hint: 'Check its URL.',
      cause,
    });
  }
}

async function openEither(url: URL, offered: Promise<HttpLink>, signal: AbortSignal): Promise<Link> {
  // Parts survive a broken connection, and hold no lock while they travel.
  const known = (await settlesWithin(offered, HEAD_START_MS)) ? await offered.catch(() => undefined) : undefined;
  if (known?.isInParts) return known;
  const socket = openSocket(url, signal);
  const early = (await settlesWithin(socket, HEAD_START_MS)) && (await socket.catch(ignore));
  if (early) return early;
  const http = offered.catch(async (error) => {
    // The WebSocket's own failure may say more.
    if (error.code === '08001') return socket;
    // HTTP was refused, but a slow WebSocket may yet be let in.
    await settlesWithin(socket, HEAD_START_MS);
    throw error;
  });
  const link = await Promise.race([socket.catch(() => http), http]);
  socket.then((late) => late === link || late.destroy(), ignore);
  return link;
}

export async function dial(
  url: URL,
  transport: Transport,
  headers: Record<string, string>,
  renew: HeaderSource,
  signal: AbortSignal | undefined,
): Promise<Link> {
  const limit = new AbortController();
  const timer = setTimeout(
    () => limit.abort(new Error(`no answer in ${CONNECT_TIMEOUT_MS / 1000} seconds`)),
    CONNECT_TIMEOUT_MS,
  );
  const stopListening = onAbort(signal, (reason) => limit.abort(reason));
  try {
    if (transport === 'websocket') return await openSocket(url, limit.signal);
    const offered = openHttp(url, headers, renew, limit.signal);
    return await (transport === 'http' ? offered : openEither(url, offered, limit.signal));
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  } finally {
    clearTimeout(timer);
    stopListening();
    // Ends the attempt that lost.
    limit.abort();
  }
}
