// Makes small HTTP requests to a gateway, and interprets error responses, from the gateway or from a proxy in front of
// it.
import { CopyError, messageOf } from '../base/error.js';
import { type ErrorBody, errorFrom } from './protocol.js';

function parsed(text: string) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function below(url: URL, step: string): URL {
  const lower = new URL(url);
  lower.pathname += `/${step}`;
  return lower;
}

/** `undefined` if the answer leaves open whether the gateway got the request. */
export function errorInAnswer(text: string, status: number): ErrorBody | undefined {
  const body = parsed(text);
  // The app's middleware may refuse in JSON of its own, but not with our codes.
  const isOurs = /^[\dA-Z_]{5,}$/.test(body?.code) && typeof body.message === 'string';
  if (isOurs && status !== 401) return body;
  if (status < 300 || status >= 500 || status === 408) return undefined;
  const wantsLogin = status < 400 || status === 401 || status === 403;
  const message = `something in front of the gateway refused the request, with status ${status}`;
  if (status !== 413) return { code: wantsLogin ? 'FORBIDDEN' : '08001', message };
  return {
    code: 'TOO_LARGE',
    message: `${message}: it is too large for a host, unless the gateway has storage`,
    hint: "With createGateway's option storage, a file travels in requests of under 1 MB.",
  };
}

export async function askGateway<Body>(
  url: URL,
  headers: Record<string, string>,
  signal: AbortSignal,
  isExpected: (body: Body) => boolean,
  question?: string,
): Promise<{ body: Body; headers: Headers }> {
  const unreachable = (cause: unknown): never => {
    signal.throwIfAborted();
    throw new CopyError(`could not reach the gateway ${url.origin}: ${messageOf(cause)}`, { code: '08001', cause });
  };
  const init = { headers, signal, ...(question && { method: 'POST', body: question }) };
  let response = await fetch(url, init).catch(unreachable);
  // Retries with cookies, which an upload also sends across origins. On the first try they would fail CORS, if the
  // gateway's origins are '*'.
  if ((response.status === 401 || response.status === 403) && response.type === 'cors')
    response = await fetch(url, { ...init, credentials: 'include' }).catch(() => response);

  const text = await response.text().catch(unreachable);
  const body = parsed(text);
  if (response.ok && isExpected(body)) return { body, headers: response.headers };
  // A redirect that ends in something else has led to a login page.
  const error = errorInAnswer(text, response.redirected && response.ok ? 302 : response.status);
  const message = `${url.origin} answered with status ${response.status}, and not as a gateway does`;
  throw errorFrom(error ?? { code: '08001', message });
}
