export const ignore = (): void => {};

export interface Deferred<T> {
  promise: Promise<T>;
  resolve(value: T): void;
  reject(reason: unknown): void;
}

/** Its rejection is never unhandled, since nobody may be waiting yet. */
export function deferred<T = void>(): Deferred<T> {
  const result = {} as Deferred<T>;
  result.promise = new Promise<T>((resolve, reject) => Object.assign(result, { resolve, reject }));
  result.promise.catch(ignore);
  return result;
}

/** Calls `listener` on abort, at once if that is past. Returns the way to stop listening. */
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

const LONGEST_TURN_MS = 25;

/**
 * A source that is always ready resolves its promises without the event loop ever turning, and
 * then no timer, abort or socket is heard. Await the returned function in any loop over one.
 */
export function turnTaker(): () => Promise<void> | undefined {
  let since = Date.now();
  return () => {
    if (Date.now() - since < LONGEST_TURN_MS) return undefined;
    return new Promise((resolve) => {
      inNextTask(() => {
        since = Date.now();
        resolve();
      });
    });
  };
}

/** Browsers slow their timers in a hidden tab, and Node's shortest takes a millisecond. */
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
