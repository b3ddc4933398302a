// `createGateway`: checks its options, applies the CORS rules, and routes each request.
import { host } from '#host';
import { encodeText } from '../../base/bytes.js';
import { invalidOption } from '../../base/error.js';
import { MAX_NAME_BYTES } from '../../schema/new-names.js';
import { tableSql } from '../../transfer/sql.js';
import { MAX_MESSAGE_BYTES } from '../../transport/channel.js';
import {
  COMMANDS,
  type Command,
  type HttpOffer,
  PART_BYTES,
  PROTOCOL_VERSION,
  TERMS_HEADER,
} from '../../upload/protocol.js';
import { type Acceptance, asksForWebSocket, isAcceptance, type Served, wasHandshake } from '../host/host.js';
import { type FailureListener, failureReporter, limitsOf, type Origins, originChecker } from '../policy.js';
import { Call, type GatewaySetup } from './call.js';
import { exportRoute } from './export-route.js';
import type { Access } from './grant.js';
import { type HttpError, httpError } from './http-error.js';
import { commandRoute, httpImportRoute, partRoute } from './http-upload/route.js';
import type { Uploads } from './http-upload/stored-upload.js';
import { offeredExpansion } from './import.js';
import { describeRoute, importRoute } from './json-routes.js';
import { lookupRoute } from './lookup-route.js';
import { RequestBody } from './request-body.js';
import { socketUploadRoute } from './socket-upload.js';
import { type BucketStorage, inBucket } from './storage/bucket.js';
import { type DatabaseStorage, DEFAULT_TABLE, inTable } from './storage/database.js';
import type { Storage } from './storage/store.js';

export interface GatewayOptions {
  /** Opens a connection for one request. The gateway closes it. */
  connect: GatewaySetup['connect'];
  /** Gives a grant, or `false` to refuse. */
  authorize: GatewaySetup['authorize'];
  /** The pages that may call, beside the gateway's own. */
  origins?: Origins | undefined;
  /** The default is `public`. */
  schema?: string | undefined;
  /** What comes before `/tables/` in the routes. */
  basePath?: string | undefined;
  /** Where an upload's parts wait, so that each request is small and may reach any instance: `databaseStorage()`, or a bucket. */
  storage?: DatabaseStorage | BucketStorage | undefined;
  /** Of one file, as the caller has it. By default only its stored parts are limited, to 2 GiB. */
  maxBytes?: number | undefined;
  /** How many times its size an upload may come to, decompressed or as rows, once that is past 32 MiB. The default is 250. */
  maxExpansion?: number | undefined;
  /** How many requests may hold a connection at once. Past it, the answer is 503. By default there is no limit. */
  maxConcurrent?: number | undefined;
  /** How long a transfer may wait for its caller. The default is a minute. */
  idleTimeoutMs?: number | undefined;
  /** How long a request may take. The default is an hour. */
  totalTimeoutMs?: number | undefined;
  /** Receives the causes that are withheld from callers. The default is `console.error`. */
  onFailure?: FailureListener | undefined;
}

export type Gateway = Served;

const DEFAULT_LIMITS = {
  maxBytes: Infinity,
  maxExpansion: 250,
  maxConcurrent: Infinity,
  idleTimeoutMs: 60_000,
  totalTimeoutMs: 3_600_000,
};

const RETRY_AFTER_SECONDS = '5';
const DEFAULT_STORED_BYTES = 2 ** 31;
// A file that does not compress grows by the lengths and checksums of its chunks.
const FRAMING = 1.05;

function storageOf(given: GatewayOptions['storage'], schema: string): Storage | undefined {
  if (given === undefined) return undefined;
  const bucket = given as BucketStorage;
  if ([bucket?.put, bucket?.get, bucket?.delete].every((one) => typeof one === 'function')) return inBucket(bucket);
  if ((given as DatabaseStorage)?.table) return inTable(given as DatabaseStorage, schema);
  throw invalidOption('storage must be databaseStorage(), or have the functions put, get and delete');
}

function asResponse({ status, body }: HttpError): Response {
  return Response.json(body, { status, headers: status === 503 ? { 'retry-after': RETRY_AFTER_SECONDS } : {} });
}

const ROUTE = new RegExp(
  `^/tables/([^/]+)(?:/(columns|uploads)|/uploads/([\\da-f]{32})(?:/(${COMMANDS.join('|')}|\\d{1,9}))?)?$`,
);

interface RoutePath {
  table: string;
  part: 'columns' | 'uploads' | undefined;
  uploadId: string | undefined;
  /** A command, or a part's number. */
  step: string | undefined;
}

function parsePath({ pathname }: URL, basePath: string): RoutePath | undefined {
  const [, name, part, uploadId, step] =
    (pathname.startsWith(basePath) && ROUTE.exec(pathname.slice(basePath.length))) || [];
  try {
    const table = decodeURIComponent(name ?? '');
    // The server would cut a longer name, and so reach a table that `authorize` was not asked about.
    const isName = table !== '' && !table.includes('\0') && encodeText(table).length <= MAX_NAME_BYTES;
    return isName ? ({ table, part, uploadId, step } as RoutePath) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Behind a proxy that ends TLS, the gateway sees `http:` where its pages have `https:`. Next.js puts its own address
 * in the URL, whatever the browser asked for. A page can set neither of the two headers.
 */
function isOwnOrigin(origin: string, { headers }: Request, url: URL): boolean {
  const hosts = [url.host, headers.get('host')];
  const isHost = hosts.some((name) => origin === `${url.protocol}//${name}` || origin === `https://${name}`);
  return isHost || headers.get('sec-fetch-site') === 'same-origin';
}

function preflight(request: Request): Response {
  const headers = {
    'access-control-allow-methods': 'GET, POST',
    'access-control-allow-headers': request.headers.get('access-control-request-headers') ?? '',
    'access-control-max-age': '600',
  };
  return new Response(null, { status: 204, headers });
}

type Route = (call: Call, table: string) => Promise<Response>;

async function answerCall(setup: GatewaySetup, request: Request, access: Access, run: Route): Promise<Response> {
  const call = new Call(setup, request, access);
  // Deno also aborts a request's signal when it has been answered.
  const stopWatching = call.watchCaller();
  try {
    return await run(call, access.table);
  } catch (error) {
    const refused = call.httpErrorFor(error);
    await call.end();
    await call.body.drainBriefly();
    return asResponse(refused);
  } finally {
    stopWatching();
  }
}

/** Imports and exports for callers who hold no credentials and send no SQL. */
export function createGateway(options: GatewayOptions): Gateway {
  const { connect, authorize, origins, schema = 'public' } = options ?? {};
  if (typeof connect !== 'function' || typeof authorize !== 'function')
    throw invalidOption('a gateway needs the functions connect and authorize');
  tableSql({ schema, name: 'table' });
  const basePath = new URL(`http://host/${String(options.basePath ?? '').replace(/^\/+/, '')}`).pathname.replace(
    /\/+$/,
    '',
  );
  const isListedOrigin = originChecker(origins);
  const limits = limitsOf(options, DEFAULT_LIMITS);
  const report = failureReporter(options.onFailure);
  const setup: GatewaySetup = { connect, authorize, schema, report, connected: new Set(), ...limits };
  const storage = storageOf(options.storage, schema);
  const maxParts = Math.ceil(((options.maxBytes ?? DEFAULT_STORED_BYTES) * FRAMING) / PART_BYTES);
  const uploads: Uploads = { registry: new Map(), storage, maxParts, connections: 0 };
  // Another gateway on this database may keep its uploads under the default name.
  const isStorage = (name: string) => name === DEFAULT_TABLE || tableSql({ schema, name }) === storage?.table;
  const offer: HttpOffer = {
    maxExpansion: offeredExpansion(setup),
    maxBytes: Number.isFinite(limits.maxBytes) ? limits.maxBytes : undefined,
    credentials: origins !== '*',
    parts: storage && true,
  };

  /** A route's handlers, by HTTP method. */
  function handlersAt(
    request: Request,
    { table, part, uploadId, step }: RoutePath,
  ): Record<string, () => Promise<Response>> {
    const as = (action: Access['action'], run: Route) => () => answerCall(setup, request, { action, table }, run);
    const ofUpload = (id: string) => (call: Call) => {
      if (step === undefined) return httpImportRoute(call, uploads, id);
      return /^\d/.test(step)
        ? partRoute(call, uploads, id, Number(step))
        : commandRoute(call, uploads, id, step as Command);
    };
    if (uploadId) return { POST: as('import', ofUpload(uploadId)) };
    if (part === 'uploads') return { GET: async () => Response.json(offer) };
    if (part === 'columns') return { GET: as('describe', describeRoute), POST: as('import', lookupRoute) };
    return { GET: as('export', exportRoute), POST: as('import', importRoute) };
  }

  async function route(request: Request, url: URL, upgrading: boolean): Promise<Response | Acceptance> {
    const path = parsePath(url, basePath);
    if (!path || isStorage(path.table)) return asResponse(httpError(404, 'NOT_FOUND', 'the gateway has no such route'));
    if (upgrading) {
      if (path.part || path.uploadId) return asResponse(httpError(400, 'BAD_REQUEST', 'this route takes no WebSocket'));
      // Deno forgets a request's headers once it has been upgraded.
      const handshake = new Request(request, { signal: null });
      return { serve: (channel) => socketUploadRoute(setup, handshake, path.table, channel) };
    }
    if (asksForWebSocket(request))
      return asResponse(
        httpError(501, 'GATEWAY_FAILED', 'this gateway takes no WebSockets: its server needs handleUpgrade'),
      );
    if (wasHandshake(request))
      return asResponse(httpError(400, 'BAD_REQUEST', 'a proxy in front of the gateway passes no WebSockets on'));
    if (request.method === 'OPTIONS') return preflight(request);
    const handlers = handlersAt(request, path);
    const found = Object.hasOwn(handlers, request.method) && handlers[request.method];
    if (found) return found();
    const response = asResponse(httpError(405, 'BAD_REQUEST', `this route takes no ${request.method}`));
    response.headers.set('allow', Object.keys(handlers).join(', '));
    return response;
  }

  async function answer(request: Request, upgrading: boolean): Promise<Response | Acceptance> {
    const url = new URL(request.url);
    const origin = request.headers.get('origin');
    const allowed = origin === null || isOwnOrigin(origin, request, url) || isListedOrigin(origin);
    const response = allowed
      ? await route(request, url, upgrading)
      : asResponse(httpError(403, 'FORBIDDEN_ORIGIN', 'this origin is not allowed'));
    if (isAcceptance(response)) return response;
    // No route has looked at this request.
    if (!response.ok && request.body && !request.body.locked) await new RequestBody(request).drainBriefly();
    const { headers } = response;
    headers.set('pg-copy-gateway', String(PROTOCOL_VERSION));
    headers.set('cache-control', 'no-store');
    headers.set('x-content-type-options', 'nosniff');
    headers.set('vary', 'origin');
    if (origin === null || !allowed) return response;
    headers.set('access-control-allow-origin', origins === '*' ? '*' : origin);
    headers.set('access-control-expose-headers', `content-disposition, retry-after, pg-copy-gateway, ${TERMS_HEADER}`);
    // Any page may call, but only a listed one may read what the user's cookies would give it.
    if (origins !== '*') headers.set('access-control-allow-credentials', 'true');
    return response;
  }

  return host.serve({
    url: { scheme: 'http://', path: basePath },
    maxMessageBytes: MAX_MESSAGE_BYTES,
    owns: ({ pathname }) => pathname.startsWith(`${basePath}/tables/`),
    answer,
  });
}
