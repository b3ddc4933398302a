// Converts Node's IncomingMessage to a standard Request.
import type { IncomingMessage, Server } from 'node:http';
import { ignore } from '../../base/async.js';
import { CopyError } from '../../base/error.js';

/** Express strips the path that a handler is mounted at, and keeps the whole in `originalUrl`. */
export function pathOf({ originalUrl, url = '' }: IncomingMessage & { originalUrl?: string }): string {
  const path = originalUrl ?? url;
  return path.startsWith('/') ? path : `/${path}`;
}

export const serverOf = ({ socket }: IncomingMessage): Server | undefined => (socket as { server?: Server }).server;

/** Unlike Readable.toWeb, it reads only when asked, and cancelling it leaves the socket to carry an answer. */
function bodyOf(message: IncomingMessage): ReadableStream<Uint8Array> {
  const wasRead = message.readableDidRead;
  const chunks = message.iterator({ destroyOnReturn: false });
  const source: UnderlyingDefaultSource<Uint8Array> = {
    async pull(controller) {
      if (wasRead)
        throw new CopyError('a middleware has read the body: mount the gateway before it', { code: 'SOURCE_FAILED' });
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => void chunks.return?.().catch(ignore),
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}

/** The headers, without HTTP/2's pseudo-headers, whose names begin with a colon. */
export const headerPairs = ({ rawHeaders }: IncomingMessage): [string, string][] =>
  rawHeaders.flatMap((name, at): [string, string][] =>
    at % 2 || name.startsWith(':') ? [] : [[name, rawHeaders[at + 1] as string]],
  );

/** `undefined` if the message cannot be a Request, as when its Host header is malformed. */
export function toRequest(message: IncomingMessage, signal?: AbortSignal): Request | undefined {
  const { method = 'GET', headers, socket } = message;
  try {
    const { origin } = new URL(
      `${'encrypted' in socket ? 'https' : 'http'}://${headers.host ?? headers[':authority'] ?? 'localhost'}`,
    );
    const init = {
      method,
      headers: headerPairs(message),
      body: method === 'POST' ? bodyOf(message) : null,
      duplex: 'half',
    };
    const request = new Request(origin + pathOf(message), init);
    // A Request follows a signal only for as long as the garbage collector lets it.
    return signal ? Object.defineProperty(request, 'signal', { value: signal }) : request;
  } catch {
    return undefined;
  }
}
