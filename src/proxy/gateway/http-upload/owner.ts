// Makes sure that only the caller who began an upload can continue it.
//
// The gateway knows a caller only by their grant, so the owner is a digest of its `where`, `settings` and `set`. Some of
// those values differ from one request to the next, such as the time, a batch id or a token's expiry, and are left out.
import { encodeText, toHex } from '../../../base/bytes.js';
import { SECRET_HEADER } from '../../../upload/protocol.js';
import type { Call } from '../call.js';
import type { Grant } from '../grant.js';
import { httpError } from '../http-error.js';

export interface Owner {
  /** The paths of the values that are left out. */
  varying: string[];
  digest: string;
}

// As in Supabase's setting `request.jwt.claims`.
const RENEWED_CLAIM = /^\["settings",.*[".](exp|iat|nbf|jti)"\]$/;
const MINUTE_MS = 60_000;
const TWO_DAYS_MS = 48 * 3_600_000;

async function sha256(value: unknown): Promise<string> {
  return toHex(new Uint8Array(await crypto.subtle.digest('SHA-256', encodeText(JSON.stringify(value)))));
}

/** The key under which an upload is kept. It includes a secret header, so the URL in a log does not reveal it. */
export const uploadKey = ({ table, request }: Call, id: string): Promise<string> =>
  sha256([table, id, request.headers.get(SECRET_HEADER)]);

function parsedIfJson(value: unknown): unknown {
  try {
    return typeof value === 'string' && value.startsWith('{') ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

/** The grant's `where`, `settings` and `set`, flattened to a map from path to value. */
function valuesOf({ where, settings, set }: Grant): Map<string, unknown> {
  const values = new Map<string, unknown>();
  function add(path: string[], given: unknown): void {
    const value = parsedIfJson(given);
    const isRecord = Object.prototype.toString.call(value) === '[object Object]' && Object.keys(value as object).length;
    if (isRecord) for (const [name, inner] of Object.entries(value as object)) add([...path, name], inner);
    else if (value !== undefined) values.set(JSON.stringify(path), value);
  }
  for (const [field, record] of Object.entries({ where, settings, set }))
    for (const [name, value] of Object.entries(record ?? {})) add([field, name], value);
  return values;
}

const textOf = (value: unknown) =>
  `${String(value)} ${JSON.stringify(value, (_, inner) => (typeof inner === 'bigint' ? String(inner) : inner))}`;

/**
 * Whether a value looks like the current time or date. Such a value may be equal in two calls of `authorize` that are
 * close together, and still differ in a later request.
 */
function isNow(value: unknown): boolean {
  const isWithin = (time: number, margin: number) => Math.abs(time - Date.now()) < margin;
  if (value instanceof Date || /^\d{4}-\d\d-\d\d($|[T ])|\d:\d\d:\d\d/.test(String(value)))
    return isWithin(Date.parse(String(value)), TWO_DAYS_MS);
  const number = Number(String(value));
  return isWithin(number, MINUTE_MS) || isWithin(number * 1000, MINUTE_MS);
}

function digestOf(values: Map<string, unknown>, varying: readonly string[]): Promise<string> {
  const paths = [...values.keys()].filter((path) => !varying.includes(path)).sort();
  return sha256(paths.map((path) => [path, textOf(values.get(path))]));
}

/** Calls `authorize` a second time for the same request. A value that differs cannot identify the caller. */
export async function ownerOf({ setup, request, table }: Call, grant: Grant): Promise<Owner> {
  const values = valuesOf(grant);
  const askAgain = async () => setup.authorize(request, { action: 'import', table: table.name });
  // It may refuse a token that is good for one use.
  const again = valuesOf((values.size > 0 && (await askAgain().catch(() => false as const))) || grant);
  const varying = [...values]
    .filter(([path, value]) => textOf(value) !== textOf(again.get(path)) || isNow(value) || RENEWED_CLAIM.test(path))
    .map(([path]) => path);
  return { varying, digest: await digestOf(values, varying) };
}

export const noSuchUpload = () => httpError(404, 'NOT_FOUND', 'you have no such upload');

export async function checkOwner({ varying, digest }: Owner, grant: Grant): Promise<void> {
  if ((await digestOf(valuesOf(grant), varying)) !== digest) throw noSuchUpload();
}
