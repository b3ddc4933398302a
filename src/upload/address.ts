// Builds the URL of a table behind a gateway, and the caller's request headers.
import { callerFailure, invalidOption } from '../base/error.js';

type HeaderList = Headers | Readonly<Record<string, string>> | [string, string][];

export type GatewayHeaders = HeaderList | (() => HeaderList | Promise<HeaderList>);

export function tableUrl(gatewayUrl: string | URL, table: string): URL {
  // A URL would treat "." and ".." as relative paths.
  if (typeof table !== 'string' || /^\.{0,2}$|\p{Surrogate}/u.test(table))
    throw invalidOption("table must be the table's name");
  let url: URL | undefined;
  try {
    url = new URL(
      gatewayUrl,
      typeof document === 'undefined' && !('importScripts' in globalThis) ? undefined : location.href,
    );
  } catch {
    // Reported below.
  }
  if (!url || !/^(http|ws)s?:$/.test(url.protocol)) throw invalidOption("the gateway's URL must be http: or https:");
  const path = `${url.pathname.replace(/\/$/, '')}/tables/${encodeURIComponent(table)}`;
  return new URL(`${url.protocol.replace('ws', 'http')}//${url.host}${path}${url.search}`);
}

export async function headersOf(headers: GatewayHeaders | undefined): Promise<Record<string, string>> {
  let given: HeaderList | undefined;
  try {
    given = typeof headers === 'function' ? await headers() : headers;
  } catch (cause) {
    throw callerFailure('the headers function', 'CALLBACK_FAILED', cause);
  }
  try {
    return Object.fromEntries(new Headers(given));
  } catch {
    // The runtime's message would repeat the value, which may be a token.
    throw invalidOption('headers has a name or a value that HTTP does not allow');
  }
}
