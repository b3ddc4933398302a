export const ignore = (): void => {};

export interface Deferred<T> {
  promise: Promise<T>;
  resolve(value: T): void;
  reject(reason: unknown): void;
}

/** A promise with its resolvers. A rejection never counts as unhandled, since nobody may be waiting yet. */
export function deferred<T = void>(): Deferred<T> {
  const result = {} as Deferred<T>;
  result.promise = new Promise<T>((resolve, reject) => Object.assign(result, { resolve, reject }));
  result.promise.catch(ignore);
  return result;
}

/** Calls `listener` on abort, or at once if the signal is already aborted. Returns a function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: (reason: unknown) => void): () => void {
  if (!signal) return ignore;
  const handle = () => listener(signal.reason);
  if (signal.aborted) handle();
  else signal.addEventListener('abort', handle, { once: true });
  return () => signal.removeEventListener('abort', handle);
}

/** Stops waiting on abort. The work itself goes on, and is the caller's to end. */
export function untilAborted<T>(work: T | PromiseLike<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return Promise.resolve(work);
  return new Promise<T>((resolve, reject) => {
    const stopListening = onAbort(signal, reject);
    Promise.resolve(work).then(resolve, reject).finally(stopListening);
  });
}

/** Like `untilAborted`, but all waits share one listener, since Node warns when a signal has more than ten. */
export function sharedWait(signal: AbortSignal): <T>(work: T | PromiseLike<T>) => Promise<T> {
  const waiting = new Set<(reason: unknown) => void>();
  onAbort(signal, (reason) => {
    for (const reject of waiting) reject(reason);
  });
  return (work) =>
    new Promise((resolve, reject) => {
      if (signal.aborted) reject(signal.reason);
      else waiting.add(reject);
      Promise.resolve(work)
        .then(resolve, reject)
        .finally(() => waiting.delete(reject));
    });
}

/** Whether `work` settles, either way, in time. */
export function settlesWithin(work: Promise<unknown>, milliseconds: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, milliseconds, false);
    const settled = () => {
      clearTimeout(timer);
      resolve(true);
    };
    work.then(settled, settled);
  });
}

const YIELD_AFTER_MS = 25;
// About as many bytes as are processed in that time. Each call adds some, so that empty chunks count too.
const YIELD_AFTER_BYTES = 4 * 1024 * 1024;
const BYTES_FOR_A_CALL = 256;
const BYTES_FOR_A_BATCH = 256 * 1024;

/**
 * Returns a function to await in a long loop, which yields to the event loop now and then. A source that is always
 * ready resolves its promises in microtasks, so timers, aborts and sockets would otherwise never run.
 * In a deployed Worker, the clock stands still until the event loop runs, so the work is counted too: pass the bytes
 * handled since the last call, or nothing for a batch of rows.
 */
export function createYielder(): (bytes?: number) => Promise<void> | undefined {
  let since = Date.now();
  let handled = 0;
  return (bytes = BYTES_FOR_A_BATCH) => {
    handled += bytes + BYTES_FOR_A_CALL;
    if (handled < YIELD_AFTER_BYTES && Date.now() - since < YIELD_AFTER_MS) return undefined;
    return new Promise((resolve) => {
      inNextTask(() => {
        since = Date.now();
        handled = 0;
        resolve();
      });
    });
  };
}

/** Avoids `setTimeout`: browsers slow their timers in a hidden tab, and Node's shortest takes a millisecond. */
export function inNextTask(callback: () => void): void {
  if (typeof setImmediate === 'function') setImmediate(callback);
  else if (typeof MessageChannel === 'function') nextMessageTask(callback);
  else setTimeout(callback);
}

function nextMessageTask(callback: () => void): void {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => {
    port1.close();
    callback();
  };
  port2.postMessage(null);
}
