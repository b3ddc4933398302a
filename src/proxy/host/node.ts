// The host for Node, and for Deno, which takes the same build. node-server.ts loads on first use: `Deno.serve` does not
// need it, and under Deno `ws` would ask for permissions.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { ignore } from '../../base/async.js';
import { StandardChannel } from '../../transport/standard-websocket.js';
import { type Acceptance, asksForWebSocket, type Host, isAcceptance, type Service } from './host.js';
import { pathOf, serverOf } from './node-request.js';

interface DenoGlobal {
  upgradeWebSocket(request: Request, options: { idleTimeout: number }): { socket: WebSocket; response: Response };
}

const deno = (globalThis as { Deno?: DenoGlobal }).Deno;

function upgradeInDeno(runtime: DenoGlobal, request: Request, acceptance: Acceptance): Response {
  try {
    // The service has its own limit on idleness.
    const { socket, response } = runtime.upgradeWebSocket(request, { idleTimeout: 0 });
    const channel = new StandardChannel(socket);
    const opened = new Promise((resolve) => socket.addEventListener('open', resolve));
    Promise.race([opened, channel.closed]).then((event) =>
      event ? acceptance.serve(channel) : acceptance.abandon?.(),
    );
    return response;
  } catch {
    acceptance.abandon?.();
    return new Response('this is not a valid WebSocket handshake', { status: 400 });
  }
}

async function answerFetch(service: Service, request: Request): Promise<Response> {
  const answer = await service.answer(request, !!deno && asksForWebSocket(request));
  return isAcceptance(answer) ? upgradeInDeno(deno as DenoGlobal, request, answer) : answer;
}

function isForeign(service: Service, message: IncomingMessage): boolean {
  try {
    return !service.owns(new URL(`http://host${pathOf(message)}`));
  } catch {
    return true;
  }
}

const hasOtherListeners = (message: IncomingMessage, event: string) =>
  (serverOf(message)?.listenerCount(event) ?? 0) > 1;

const nodeServer = () => import('./node-server.js');

export const host: Host = {
  serve: (service) => ({
    fetch: (request) => answerFetch(service, request),
    listen: async (port, address = '127.0.0.1') => (await nodeServer()).listen(service, port, address),
    handleRequest(request, response, next) {
      const message = request as IncomingMessage;
      const outgoing = response as ServerResponse;
      if (isForeign(service, message) && (next || hasOtherListeners(message, 'request'))) return next?.();
      nodeServer()
        .then(({ answerRequest }) => answerRequest(service, message, outgoing))
        .catch(() => outgoing.destroy());
    },
    handleUpgrade(request, destination, head) {
      const message = request as IncomingMessage;
      const socket = destination as Duplex;
      if (isForeign(service, message) && hasOtherListeners(message, 'upgrade')) return;
      socket.on('error', ignore);
      nodeServer()
        .then(({ answerUpgrade }) => answerUpgrade(service, message, socket, head))
        .catch(() => socket.destroy());
    },
  }),
  breaksBodiesOff: true,
  waitUntil: ignore,
};
