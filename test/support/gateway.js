import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { upload } from '../../src/index.ts';

/** workerd drops a kept connection after a failed body, and fetch may just have taken that one from its pool. */
export const freshFetch = (url, init) =>
  fetch(url, init).catch((error) =>
    /UND_ERR_SOCKET|ECONNRESET|EPIPE/.test(error.cause?.code) && !init?.duplex
      ? fetch(url, init)
      : Promise.reject(error),
  );

/** The routes of a gateway from test/runtimes/programs/proxies.js, called under a grant. */
export function caller(base, grant) {
  const headers = { 'x-grant': encodeURI(JSON.stringify(grant)) };
  const request = (path, init) =>
    freshFetch(`${base}/tables/${path}`, { ...init, headers: { ...headers, ...init?.headers } });
  const read = async (response) => {
    const isJson = response.headers.get('content-type')?.includes('json');
    return { status: response.status, body: await (isJson ? response.json() : response.text()) };
  };
  return {
    request,
    get: (path) => request(path).then(read),
    post: (path, body, init) => request(path, { method: 'POST', body, ...init }).then(read),
    upload: (table, source, options) =>
      upload(base, table, typeof source === 'string' ? new Blob([source]) : source, { headers, ...options }),

    /** The upload protocol by hand. `next(type)` gives the gateway's next message of that type, or its error. */
    async socket(table, opening = {}, handshake = {}) {
      const socket = new WebSocket(`${base.replace('http', 'ws')}/tables/${table}`, handshake);
      onTestFinished(() => socket.terminate());
      const messages = [];
      socket.on('message', (data, isBinary) => isBinary || messages.push(JSON.parse(data)));
      await once(socket, 'open');
      const say = (message) => socket.send(JSON.stringify(message));
      const start = () => say({ type: 'start', version: 1, headers, ...opening });
      if (opening) start();
      async function next(type) {
        for (;;) {
          const message = messages.shift();
          if (message?.type === type || message?.type === 'error') return message;
          if (!message) await once(socket, 'message');
        }
      }
      return { socket, start, say, next };
    },
  };
}
