// Stops a connection's statements with cancel requests, and makes sure that none of them hits a later statement.
//
// A cancel hits whatever runs when it arrives. PostgreSQL closes the cancel's connection once it has signalled the
// backend, but Neon's proxy and Supavisor close it first and deliver afterwards:
//
//   cancel sent ── its connection closes ── the statement ends by itself ── cancel arrives
//
// So we count cancels. If more were sent than have ended a statement, one may still be on its way, and we wait a while
// before the connection is used again. The wait is timed, because an idle backend ignores a cancel silently.
import { ignore, settlesWithin } from '../base/async.js';
import { CopyError } from '../base/error.js';
import type { ServerReport } from './server-error.js';

// Most statements end by themselves in this time, and a cancel costs a new connection.
const FIRST_CANCEL_MS = 10;
// A cancel that arrives between two statements is lost, so it is repeated.
const NEXT_CANCEL_MS = 250;
const MIN_WAIT_MS = 300;
export const INTERRUPT_DEADLINE_MS = 3000;

export interface Interruptible {
  /** Resolves when no statement is left, or the connection is lost. */
  idle: Promise<void>;
  lost: AbortSignal;
  /** Whether the statement that runs now must be left to end. */
  isUncancellable(): boolean;
  /** Rejects if nothing was sent. `needless` stops only a cancel that is not yet sent. */
  cancel(deadline: AbortSignal, needless: AbortSignal): Promise<void>;
  /** How many statements a cancel has ended on this connection. */
  hits(): number;
  destroy(reason: CopyError): void;
}

/** Whether a cancel caused this error. CopyFail gives the same code, but from another routine. */
export const isCancelHit = (report: ServerReport | undefined): boolean =>
  report?.code === '57014' && report.routine === 'ProcessInterrupts';

/** Afterwards the connection is idle, or else closed. */
export async function interrupt(connection: Interruptible): Promise<void> {
  const deadline = new AbortController();
  const needless = new AbortController();
  connection.idle.then(() => needless.abort());
  const timer = setTimeout(() => {
    deadline.abort();
    connection.destroy(
      new CopyError('the connection was closed, because the server did not stop when asked', { code: '08006' }),
    );
  }, INTERRUPT_DEADLINE_MS);
  const began = Date.now();
  const earlierHits = connection.hits();
  let sent = 0;
  for (let wait = FIRST_CANCEL_MS; !(await settlesWithin(connection.idle, wait)); wait = NEXT_CANCEL_MS) {
    if (!connection.isUncancellable())
      await connection.cancel(deadline.signal, needless.signal).then(() => sent++, ignore);
  }
  clearTimeout(timer);
  if (sent <= connection.hits() - earlierHits || connection.lost.aborted) return;
  // If the first cancel took long to hit, so will the one that was sent after it.
  await new Promise((resolve) => setTimeout(resolve, Math.max(MIN_WAIT_MS, Date.now() - began)));
}
