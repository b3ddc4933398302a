// A tunnel and a gateway for each host to serve. The tests choose the grant, in a header.
import { connect, coreStats } from 'pg-copy-wasm';
import { createGateway, createTunnel } from 'pg-copy-wasm/proxy';

const LISTED = ['https://app.example.org'];

function grantIn(request) {
  const grant = JSON.parse(decodeURI(request.headers.get('x-grant') ?? 'false'));
  if (grant === 'throw') throw new Error('the signing key is hunter2');
  return grant;
}

/** Returns a function that finds the one that a request's URL is for. */
export function createProxies({ url, allow, origins = LISTED }) {
  const gateway = (basePath, options) => [
    basePath,
    createGateway({ basePath, origins, connect: () => connect(url), authorize: grantIn, onFailure() {}, ...options }),
  ];
  const tunnel = (path, options) => [path, createTunnel({ allow, origins, onFailure() {}, ...options })];
  const hasToken = async (request) => new URL(request.url).searchParams.get('token') === 'open';
  const byPath = new Map([
    gateway('/api'),
    gateway('/small', { maxBytes: 1000 }),
    gateway('/impatient', { idleTimeoutMs: 800 }),
    gateway('/brief', { totalTimeoutMs: 1000 }),
    gateway('/broken', { connect: () => connect(url.replace(/:\w+@/, ':hunter2@')) }),
    tunnel('/v1'),
    tunnel('/guarded', { authorize: hasToken }),
    tunnel('/throwing', { authorize: () => grantIn(new Request('http://a', { headers: { 'x-grant': '"throw"' } })) }),
    tunnel('/single', { maxConnections: 1 }),
    tunnel('/idle', { idleTimeoutMs: 600, keepAliveMs: 100 }),
    [
      '/stats',
      {
        fetch: () => Response.json(coreStats()),
        handleRequest: (_, response) => response.end(JSON.stringify(coreStats())),
      },
    ],
  ]);
  return (address) => byPath.get(/^\/\w+/.exec(new URL(address, 'http://a').pathname)[0]);
}
