// Keeps uploads in a bucket.
//
// `put`, `get` and `delete` cannot list keys, so an index key lists the uploads, for their expiry. Two uploads that begin at the
// same moment may each overwrite the other's entry, and only a lifecycle rule of the bucket then deletes the one left out.
import { ignore } from '../../../base/async.js';
import { decodeText, encodeText } from '../../../base/bytes.js';
import { PARTS_IN_FLIGHT } from '../../../upload/protocol.js';
import { EXPIRY_MS, type Storage, type Store, type ValueName } from './store.js';

/** An R2 binding is one. A `get` must see every `put` that has finished, on any instance. */
export interface BucketStorage {
  put(key: string, value: Uint8Array): unknown;
  /** Gives bytes, a stream, a `Blob`, a `Response` or an R2 object, or else `null`. It may be async, as the others may. */
  get(key: string): unknown;
  delete(key: string): unknown;
}

const PREFIX = 'pg-copy-uploads';
const INDEX_KEY = `${PREFIX}/index-1`;
const MAX_LISTED = 10_000;
const EXPIRED_AT_ONCE = 3;

type Found = (Partial<Response> & object) | null | undefined;

const isMissing = (found: Found) => found === null || found === undefined || found.status === 404;

async function bytesOf(found: Found): Promise<Uint8Array | undefined> {
  if (isMissing(found)) return undefined;
  const body = typeof found?.arrayBuffer === 'function' ? (found as Response) : new Response(found as BodyInit);
  return new Uint8Array(await body.arrayBuffer());
}

/** A bucket function that just calls `fetch` reports a failure only by its status. */
async function checked(call: unknown, mayBeMissing: boolean): Promise<Found> {
  const answer = (await call) as Found;
  if (answer?.ok === false && !(mayBeMissing && isMissing(answer)))
    throw new Error(`the bucket answered with status ${answer.status}`);
  return answer;
}

export function inBucket(bucket: BucketStorage): Storage {
  const keyOf = (upload: string, name: ValueName) => `${PREFIX}/${upload}/${name}`;
  const get = (key: string) => checked(bucket.get(key), true);
  const put = async (key: string, value: Uint8Array) => void (await checked(bucket.put(key, value), false));
  const remove = (key: string) => checked(bucket.delete(key), true);

  /** Parts travel a few at a time, so an upload that stopped may have a short gap before its last ones. */
  async function deleteParts(upload: string): Promise<void> {
    for (let part = 0, missing = 0; missing < PARTS_IN_FLIGHT; part++) {
      const found = await get(keyOf(upload, part));
      missing = isMissing(found) ? missing + 1 : 0;
      if (missing > 0) continue;
      const stream = found?.body ?? found;
      if (stream instanceof ReadableStream) await stream.cancel().catch(ignore);
      else (stream as { destroy?(): void }).destroy?.();
      await remove(keyOf(upload, part));
    }
  }

  const store: Store = {
    get: async (upload, name) => bytesOf(await get(keyOf(upload, name))),
    put: (upload, name, value) => put(keyOf(upload, name), value),
    deleteParts,
    async expireOthers(upload) {
      const index = await bytesOf(await get(INDEX_KEY));
      const listed: [upload: string, expires: number][] = index ? JSON.parse(decodeText(index)) : [];
      const expired = listed.slice(0, EXPIRED_AT_ONCE).filter(([, expires]) => expires < Date.now());
      const kept = [...listed.filter((entry) => !expired.includes(entry)), [upload, Date.now() + EXPIRY_MS]];
      await put(INDEX_KEY, encodeText(JSON.stringify(kept.slice(-MAX_LISTED))));
      for (const [old] of expired) {
        await deleteParts(old);
        for (const name of ['command', 'outcome', 'owner'] as const) await remove(keyOf(old, name));
      }
    },
  };
  return { table: undefined, open: () => store };
}
