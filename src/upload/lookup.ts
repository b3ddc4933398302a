// Asks a gateway which values a look-up does not find, and what they may mean.
import { type GatewayHeaders, headersOf, tableUrl } from './address.js';
import { askGateway } from './request.js';

export const MAX_ASKED_VALUES = 1000;
export const MAX_ASKED_LENGTH = 200;

export const mayAsk = (value: unknown): boolean =>
  typeof value === 'string' && value.length <= MAX_ASKED_LENGTH && !/[\0\p{Cs}]/u.test(value);

export interface LookupQuestion {
  column: string;
  values: string[];
}

export interface LookupAnswer {
  /** The values that do not match exactly one row, each with its near matches. */
  unknown: { value: string; near: string[] }[];
  /** The look-up's first values, if the grant lists them. */
  choices?: string[] | undefined;
  /** The look-up reads the import's own table, so a row of the file may add a value that is unknown now. */
  fileMayHave?: true | undefined;
}

export async function lookUpThrough(
  gatewayUrl: string,
  table: string,
  given: GatewayHeaders | undefined,
  { column, values }: LookupQuestion,
  signal: AbortSignal,
): Promise<LookupAnswer> {
  const url = tableUrl(gatewayUrl, table);
  url.pathname += '/columns';
  const question = JSON.stringify({ column, values: values.filter(mayAsk).slice(0, MAX_ASKED_VALUES) });
  const isAnswer = (body: LookupAnswer) => Array.isArray(body?.unknown);
  return (await askGateway(url, await headersOf(given), signal, isAnswer, question)).body;
}
