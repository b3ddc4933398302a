// The tunnel, which lets a client that has only WebSockets speak PostgreSQL's protocol to an allowed server.
import { host } from '#host';
import { platform } from '#platform';
import { untilAborted } from '../base/async.js';
import { invalidOption } from '../base/error.js';
import { type Channel, STATUS_CLOSE_CODE_BASE } from '../transport/channel.js';
import type { Transport } from '../transport/transport.js';
import { CREDITS } from '../transport/websocket-transport.js';
import { passCancelRequest, readCancelRequest } from './cancel-request.js';
import { type Acceptance, closeGracefully, type Served } from './host/host.js';
import {
  type FailureListener,
  failureReporter,
  limitsOf,
  type Origins,
  originChecker,
  type Target,
  targetChecker,
} from './policy.js';
import { relay } from './relay.js';

export interface TunnelOptions {
  /** The `host:port` targets that clients may reach, matched exactly. */
  allow: readonly string[];
  /** The pages that may connect. By default, none. */
  origins?: Origins | undefined;
  /** Asked before the database is dialled. Only `true` lets the client through. */
  authorize?: ((request: Request, target: Target) => boolean | Promise<boolean>) | undefined;
  /** At one time. Our client's cancels get through even at the limit. The default is 1,000. */
  maxConnections?: number | undefined;
  /** A connection that carries nothing for so long is closed. The default is an hour. */
  idleTimeoutMs?: number | undefined;
  /** How often a quiet connection is kept alive. The default is 30 seconds. */
  keepAliveMs?: number | undefined;
  /** How often our client and the tunnel show each other that they are still there. The default is 30 seconds. */
  heartbeatMs?: number | undefined;
  /** Hears why `authorize` threw, or why the database was out of reach. The default is `console.error`. */
  onFailure?: FailureListener | undefined;
}

export type Tunnel = Served;

const DEFAULT_LIMITS = { maxConnections: 1000, idleTimeoutMs: 3_600_000, keepAliveMs: 30_000, heartbeatMs: 30_000 };
const CONNECT_TIMEOUT_MS = 10_000;
// Other drivers send a whole statement as one message, and each is held in memory.
const MAX_INCOMING_BYTES = 64 * 1024 * 1024;

interface Refusal {
  status: number;
  reason: string;
}

const refuse = (channel: Channel, { status, reason }: Refusal) =>
  closeGracefully(channel, STATUS_CLOSE_CODE_BASE + status, reason);

const asResponse = ({ status, reason }: Refusal) =>
  new Response(reason, { status, headers: { 'content-type': 'text/plain; charset=utf-8' } });

/** Counts the open connections. A Worker can be stopped before it frees a slot, so an idle slot also expires. */
class Slots {
  readonly #activeAt = new Map<object, number>();

  constructor(readonly limits: typeof DEFAULT_LIMITS) {}

  take() {
    const { maxConnections, idleTimeoutMs } = this.limits;
    const lapsedBefore = Date.now() - idleTimeoutMs - CONNECT_TIMEOUT_MS;
    if (this.#activeAt.size >= maxConnections)
      for (const [slot, activeAt] of this.#activeAt) if (activeAt < lapsedBefore) this.#activeAt.delete(slot);
    if (this.#activeAt.size >= maxConnections) return undefined;
    const slot = {
      touch: () => void (this.#activeAt.has(slot) && this.#activeAt.set(slot, Date.now())),
      free: () => void this.#activeAt.delete(slot),
    };
    this.#activeAt.set(slot, Date.now());
    return slot;
  }
}

/** Relays PostgreSQL's protocol between WebSockets and TCP, at the URLs of Neon's wsproxy. */
export function createTunnel(options: TunnelOptions): Tunnel {
  const findTarget = targetChecker(options?.allow);
  const isAllowedOrigin = originChecker(options.origins);
  const limits = limitsOf(options, DEFAULT_LIMITS);
  const report = failureReporter(options.onFailure);
  const slots = new Slots(limits);
  const slotsForCancels = new Slots(limits);
  const full = { status: 503, reason: `the tunnel is at its limit of ${limits.maxConnections} connections` };
  const { authorize = () => true } = options;
  if (typeof authorize !== 'function') throw invalidOption('authorize must be a function');

  async function admit(request: Request, address: string | null): Promise<Target | Refusal> {
    if (address === null) return { status: 400, reason: 'the URL needs address=host:port' };
    const target = findTarget(address);
    if (!target) return { status: 403, reason: "the target is not in the tunnel's allow list" };
    try {
      const allowed = await untilAborted(authorize(request, { ...target }), AbortSignal.timeout(CONNECT_TIMEOUT_MS));
      return allowed === true ? target : { status: 403, reason: 'the connection is not authorized' };
    } catch (error) {
      report(error, request);
      return { status: 500, reason: "the tunnel's authorize function failed" };
    }
  }

  async function reach(request: Request, target: Target): Promise<Transport | Refusal> {
    try {
      return await platform.openSocket(target, AbortSignal.timeout(CONNECT_TIMEOUT_MS));
    } catch (error) {
      report(error, request);
      return { status: 502, reason: 'the tunnel could not reach the database' };
    }
  }

  /**
   * For a full tunnel. Our own client is refused only after its WebSocket has opened, so we can first read its first
   * message, and pass it on if it is a CancelRequest.
   */
  async function serveOnlyCancel(channel: Channel, request: Request, target: Target): Promise<void> {
    const cancel = await readCancelRequest(channel);
    const slot = cancel && slotsForCancels.take();
    if (!slot) return refuse(channel, full);
    const database = await reach(request, target);
    if (!('status' in database)) await passCancelRequest(cancel, database, AbortSignal.timeout(CONNECT_TIMEOUT_MS));
    slot.free();
    await ('status' in database ? refuse(channel, database) : closeGracefully(channel));
  }

  async function open(request: Request, target: Target, credits: boolean): Promise<Acceptance | Refusal> {
    const slot = slots.take();
    if (!slot) return credits ? { serve: (channel) => serveOnlyCancel(channel, request, target) } : full;
    const database = await reach(request, target);
    if ('status' in database) {
      slot.free();
      return database;
    }
    return {
      serve: (channel) => relay(channel, database, { ...limits, credits, onActivity: slot.touch }).finally(slot.free),
      abandon() {
        database.destroy();
        slot.free();
      },
    };
  }

  async function answer(request: Request, upgrading: boolean): Promise<Response | Acceptance> {
    if (!isAllowedOrigin(request.headers.get('origin')))
      return asResponse({ status: 403, reason: 'this origin is not allowed' });
    if (!upgrading) return asResponse({ status: 426, reason: 'the tunnel takes only WebSockets' });
    const query = new URL(request.url).searchParams;
    const credits = query.get(CREDITS.parameter) === String(CREDITS.version);
    const target = await admit(request, query.get('address'));
    const outcome = 'status' in target ? target : await open(request, target, credits);
    if (!('status' in outcome)) return outcome;
    // Our own client may be a page, which would see nothing of an HTTP refusal.
    if (!credits) return asResponse(outcome);
    return { serve: (channel) => refuse(channel, outcome) };
  }

  return host.serve({
    url: { scheme: 'ws://', path: '/v1' },
    maxMessageBytes: MAX_INCOMING_BYTES,
    owns: ({ searchParams }) => searchParams.has('address'),
    answer,
  });
}
