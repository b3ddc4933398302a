import type { TableColumn } from '../codec/inspect.js';
import { type GatewayHeaders, headersOf, tableUrl } from './address.js';
import { TERMS_HEADER, type Terms } from './protocol.js';
import { askGateway } from './request.js';

export interface GrantedColumn extends TableColumn {
  /** The grant turns the file's text into the stored value, so only the gateway can check a cell. */
  derived?: 'lookup' | 'transform';
}

export interface GrantedTable {
  columns: GrantedColumn[];
  terms: Terms;
}

/** `describeTable`, through a gateway. */
export async function describeThrough(
  gatewayUrl: string,
  table: string,
  given: GatewayHeaders | undefined,
  signal: AbortSignal,
): Promise<GrantedTable> {
  const url = tableUrl(gatewayUrl, table);
  url.pathname += '/columns';
  const { body, headers } = await askGateway<GrantedColumn[]>(url, await headersOf(given), signal, Array.isArray);
  return { columns: body, terms: JSON.parse(decodeURIComponent(headers.get(TERMS_HEADER) ?? '{}')) };
}
