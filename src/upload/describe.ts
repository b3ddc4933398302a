import { CopyError, messageOf } from '../base/error.js';
import type { TableColumn } from '../codec/inspect.js';
import { type GatewayHeaders, headersOf, tableUrl } from './address.js';
import { errorFrom } from './protocol.js';

/** `describeTable`, through a gateway. */
export async function describeThrough(
  gatewayUrl: string,
  table: string,
  given: GatewayHeaders | undefined,
  signal: AbortSignal,
): Promise<TableColumn[]> {
  const url = tableUrl(gatewayUrl, table);
  url.pathname += '/columns';
  const headers = await headersOf(given);
  let response = await fetch(url, { headers, signal }).catch((cause) => {
    signal.throwIfAborted();
    throw new CopyError(`could not reach the gateway ${url.origin}: ${messageOf(cause)}`, { code: '08001', cause });
  });
  // An upload's WebSocket carries cookies across origins. Asked for at once, they would fail a gateway that is open to '*'.
  if (response.status === 403 && response.type === 'cors')
    response = await fetch(url, { headers, signal, credentials: 'include' }).catch(() => response);

  const body = await response.json().catch(() => undefined);
  if (response.ok && Array.isArray(body)) return body;
  if (typeof body?.code === 'string') throw errorFrom(body);
  // Something in front of the gateway has answered, such as a login page.
  const wantsLogin = response.redirected || response.status === 401 || response.status === 403;
  throw new CopyError(`${url.origin} answered with status ${response.status}, and not as a gateway does`, {
    code: wantsLogin ? 'FORBIDDEN' : '08001',
  });
}
