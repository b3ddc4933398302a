// The host for Cloudflare Workers.
import * as workers from 'cloudflare:workers';
import { ignore } from '../../base/async.js';
import { CopyError } from '../../base/error.js';
import { StandardChannel } from '../../transport/standard-websocket.js';
import { asksForWebSocket, type Host, isAcceptance, type Service } from './host.js';

declare const WebSocketPair: new () => { 0: WebSocket; 1: WebSocket & { accept(): void } };
declare const IdentityTransformStream: new () => TransformStream<Uint8Array, Uint8Array>;

function onlyOnNode(): never {
  throw new CopyError('a Worker serves only through fetch(request)', { code: 'UNSUPPORTED_RUNTIME' });
}

// Older versions of workerd lack waitUntil.
const waitUntil: Host['waitUntil'] = (work) => workers.waitUntil?.(work.catch(ignore));

/** As pipeTo does, but without keeping something for each chunk until the end. */
async function pipe(from: ReadableStreamDefaultReader<Uint8Array>, to: WritableStreamDefaultWriter<Uint8Array>) {
  try {
    for (let next = await from.read(); !next.done; next = await from.read()) await to.write(next.value);
    await to.close();
  } catch (error) {
    await Promise.allSettled([from.cancel(error), to.abort(error)]);
  }
}

/**
 * Lets a download notice that its client has left. workerd does not cancel a JavaScript stream then, but it does fail a
 * write to its native IdentityTransformStream.
 */
function noticingHangUp(download: Response): Response {
  const { readable, writable } = new IdentityTransformStream();
  if (download.body) pipe(download.body.getReader(), writable.getWriter());
  return new Response(readable, download);
}

const isStreamed = ({ headers }: Response) =>
  headers.has('content-disposition') || headers.get('content-type') === 'application/x-ndjson';

async function answerFetch(service: Service, request: Request): Promise<Response> {
  const answer = await service.answer(request, asksForWebSocket(request));
  if (!isAcceptance(answer)) return isStreamed(answer) ? noticingHangUp(answer) : answer;
  const { 0: theirs, 1: ours } = new WebSocketPair();
  const channel = new StandardChannel(ours);
  ours.accept();
  waitUntil(answer.serve(channel));
  return new Response(null, { status: 101, webSocket: theirs } as ResponseInit);
}

export const host: Host = {
  serve: (service) => ({
    fetch: (request) => answerFetch(service, request),
    listen: async () => onlyOnNode(),
    handleRequest: onlyOnNode,
    handleUpgrade: onlyOnNode,
  }),
  // See https://github.com/cloudflare/workerd/issues/6818
  breaksBodiesOff: false,
  waitUntil,
};
