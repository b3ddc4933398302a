// Stops a connection's statements with cancel requests, and sees that none of those hits a later statement.
//
// A cancel hits whatever runs when it arrives. PostgreSQL closes the cancel's connection once it has signalled the
// backend, but Neon's proxy and Supavisor close it first and deliver afterwards:
//
//   cancel sent ── its connection closes ── the statement ends by itself ── cancel arrives
//
// So we count. While more cancels were sent than have hit, one may be on its way, and the connection rests. An idle
// backend ignores a cancel, and says nothing of it.
import { ignore, settlesWithin } from '../base/async.js';
import { CopyError } from '../base/error.js';
import type { ServerReport } from './server-error.js';

// Most statements end by themselves in this time, and a cancel costs a new connection.
const FIRST_CANCEL_MS = 10;
// A cancel that arrives between two statements is lost, so it is repeated.
const NEXT_CANCEL_MS = 250;
const LEAST_REST_MS = 300;
export const INTERRUPT_DEADLINE_MS = 3000;

export interface Running {
  /** Resolves when no statement is left, or the connection is lost. */
  idle: Promise<void>;
  lost: AbortSignal;
  /** Whether the statement that runs now must be left to end. */
  isShielded(): boolean;
  /** Rejects if nothing was sent. `needless` stops only a cancel that is not yet sent. */
  cancel(deadline: AbortSignal, needless: AbortSignal): Promise<void>;
  /** How many statements a cancel has ended on this connection. */
  hits(): number;
  destroy(reason: CopyError): void;
}

/** A COPY that the client gave up has the same code, from another routine. */
export const isCancelHit = (report: ServerReport | undefined): boolean =>
  report?.code === '57014' && report.routine === 'ProcessInterrupts';

/** Afterwards the connection is idle, or else closed. */
export async function interrupt(running: Running): Promise<void> {
  const [deadline, needless] = [new AbortController(), new AbortController()];
  running.idle.then(() => needless.abort());
  const timer = setTimeout(() => {
    deadline.abort();
    running.destroy(
      new CopyError('the connection was closed, because the server did not stop when asked', { code: '08006' }),
    );
  }, INTERRUPT_DEADLINE_MS);
  const [began, earlierHits] = [Date.now(), running.hits()];
  let sent = 0;
  for (let wait = FIRST_CANCEL_MS; !(await settlesWithin(running.idle, wait)); wait = NEXT_CANCEL_MS) {
    if (!running.isShielded()) await running.cancel(deadline.signal, needless.signal).then(() => sent++, ignore);
  }
  clearTimeout(timer);
  if (sent <= running.hits() - earlierHits || running.lost.aborted) return;
  // If the first cancel took long to hit, so will the one that was sent after it.
  await new Promise((resolve) => setTimeout(resolve, Math.max(LEAST_REST_MS, Date.now() - began)));
}
