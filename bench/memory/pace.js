import { setTimeout } from 'node:timers/promises';

export const SLOW_BYTES_PER_SECOND = 25e6;

/** Passes chunks on no faster than a slow far end would take them. Time spent waiting earns nothing. */
export async function* slowly(chunks) {
  let due = 0;
  for await (const chunk of chunks) {
    const now = performance.now();
    due = Math.max(due, now - 20) + (1000 * chunk.length) / SLOW_BYTES_PER_SECOND;
    if (due > now + 5) await setTimeout(due - now);
    yield chunk;
  }
}
