// The tunnel and the gateway are each a service, written once against Request, Response and Channel.
// A host puts a service on the network of one runtime. The `#host` import picks it.
import { settlesWithin } from '../../base/async.js';
import type { Channel } from '../../transport/channel.js';

/** The answer that accepts a WebSocket. The host calls either `serve` or `abandon`, once. */
export interface Acceptance {
  serve(channel: Channel): Promise<void>;
  /** The handshake failed. */
  abandon?(): void;
}

export interface Service {
  /** For a server that listens by itself, such as `ws://` and `/v1`. */
  readonly url: { scheme: string; path: string };
  readonly maxMessageBytes: number;
  /** Whether a URL is surely this service's, on a server that it shares. */
  owns(url: URL): boolean;
  /** Never rejects, and accepts only if `upgrading`. */
  answer(request: Request, upgrading: boolean): Promise<Response | Acceptance>;
}

export interface Listening {
  url: string;
  /** Stops listening, and drops the open connections. */
  close(): Promise<void>;
}

/** Just enough of Node's types to tell them apart, so that a program without @types/node still compiles. */
export interface NodeRequest {
  url?: string | undefined;
  rawHeaders: string[];
}

export interface NodeDestination {
  destroy(): unknown;
}

export interface Served {
  /** For Workers and Deno: `export default { fetch }`, or `Deno.serve(fetch)`. */
  fetch(request: Request): Promise<Response>;
  /** For Node. Port 0 picks a free one. */
  listen(port: number, host?: string): Promise<Listening>;
  /** A listener for a Node server's `request`, or a middleware. Other URLs are left to `next`, or to other listeners. */
  handleRequest(request: NodeRequest, response: NodeDestination, next?: () => void): void;
  /** A listener for a Node server's `upgrade`. Other URLs are left to other listeners. */
  handleUpgrade(request: NodeRequest, socket: NodeDestination, head: Uint8Array): void;
}

export interface Host {
  serve(service: Service): Served;
  /** Whether a client can tell a response whose body failed from one that ended. */
  readonly breaksBodiesOff: boolean;
  /** Lets work go on after its caller has left, where the runtime would end it. */
  waitUntil(work: Promise<unknown>): void;
}

export const asksForWebSocket = (request: Request): boolean =>
  request.method === 'GET' && request.headers.get('upgrade')?.toLowerCase() === 'websocket';

/** A proxy that drops `Upgrade`, as nginx does by default, passes the handshake's other headers on. */
export const wasHandshake = ({ headers }: Request): boolean => headers.has('sec-websocket-key');

export const isAcceptance = (answer: Response | Acceptance): answer is Acceptance => 'serve' in answer;

const CLOSE_MS = 5000;

/** Closes the channel, and gives the last messages time to arrive before it is destroyed. */
export async function closeGracefully(channel: Channel, code?: number, reason?: string): Promise<void> {
  channel.close(code, reason);
  await settlesWithin(channel.closed, CLOSE_MS);
  channel.destroy();
}
