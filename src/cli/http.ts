// Fetches a URL for `pgcopy import`. Neither a header nor a query is ever printed, since either may hold a secret.
import { ignore } from '../base/async.js';
import { messageOf } from '../base/error.js';
import { UsageError } from './flags.js';

const MAX_REDIRECTS = 20;

export type HttpHeaders = [name: string, value: string][];

export const isUrl = (path: string): boolean => /^https?:\/\//i.test(path);

export function httpHeaders(lines: readonly string[] = []): HttpHeaders {
  return lines.map((line) => {
    const [, name, value] = /^([\w!#$%&'*+.^`|~-]+):[ \t]*([!-~][\t -~]*)$/.exec(line) ?? [];
    if (!name || !value) throw new UsageError("--http-header takes 'Name: value', in ASCII");
    return [name, value];
  });
}

/** Follows redirects by hand, since `fetch` would pass most headers on to another origin. */
async function follow(first: string, given: HttpHeaders, signal: AbortSignal): Promise<Response> {
  let url = new URL(first);
  let headers = given;
  for (let count = 0; ; count++) {
    const response = await fetch(url, { signal, headers, redirect: 'manual' });
    const location = [301, 302, 303, 307, 308].includes(response.status) && response.headers.get('location');
    if (!location || count === MAX_REDIRECTS) return response;
    response.body?.cancel().catch(ignore);
    const next = new URL(location, url);
    if (!isUrl(next.href)) return response;
    if (next.origin !== url.origin) headers = [];
    url = next;
  }
}

export async function* urlChunks(
  url: string,
  label: string,
  headers: HttpHeaders,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const response = await follow(url, headers, signal).catch((error) => {
    signal.throwIfAborted();
    throw new Error(
      `cannot fetch ${label}: ${error.cause ? messageOf(error.cause) : 'it is not a URL that fetch takes'}`,
    );
  });
  if (!response.ok) throw new Error(`cannot fetch ${label}: HTTP status ${response.status}`);
  yield* (response.body ?? []) as unknown as AsyncIterable<Uint8Array>;
}
