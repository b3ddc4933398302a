// The routes of an upload over HTTP. src/upload/http/http-link.ts says why it takes this form.
import { host } from '#host';
import { ignore } from '../../../base/async.js';
import { concatBytes } from '../../../base/bytes.js';
import { type Command, type ErrorBody, type LastMessage, PART_BYTES, PARTS_HEADER } from '../../../upload/protocol.js';
import type { Call } from '../call.js';
import { badRequest, httpError, uploadIncomplete } from '../http-error.js';
import { importFrom } from '../import.js';
import { Answer, failure } from './answer.js';
import { checkOwner, noSuchUpload, ownerOf, uploadKey } from './owner.js';
import { PartReader } from './part-reader.js';
import { deliver, newState, register } from './registry.js';
import { HttpSender } from './sender.js';
import { abortImport, importOnce } from './stored-import.js';
import { StoredUpload, type Uploads } from './stored-upload.js';

const KEPT_ERROR_CHARACTERS = 2048;

const noContent = (status = 204) => new Response(null, { status });

async function readPart(call: Call): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  for (let bytes = 0; ; ) {
    const chunk = await call.fromCaller(call.body.read());
    if (!chunk) return concatBytes(chunks);
    bytes += chunk.length;
    if (bytes > PART_BYTES) throw httpError(413, 'TOO_LARGE', `a part is larger than ${PART_BYTES} bytes`);
    chunks.push(new Uint8Array(chunk));
  }
}

async function storedUpload(call: Call, uploads: Uploads, id: string, parts: number): Promise<StoredUpload> {
  const { storage, maxParts } = uploads;
  if (!storage) throw badRequest('this gateway has no storage, and takes no parts');
  if (parts > maxParts)
    throw httpError(413, 'TOO_LARGE', `the upload has more than the ${maxParts} parts that maxBytes allows`);
  return new StoredUpload(call, uploads, await uploadKey(call, id));
}

export async function partRoute(call: Call, uploads: Uploads, id: string, number: number): Promise<Response> {
  const { grant } = await call.authorize();
  const upload = await storedUpload(call, uploads, id, number + 1);
  const bytes = await readPart(call);
  if (bytes.length < PART_BYTES) throw uploadIncomplete();
  await upload.admit(grant, { number, bytes });
  await call.end();
  return noContent();
}

/** The last request of an upload in parts. */
async function importParts(call: Call, uploads: Uploads, id: string, count: string): Promise<Response> {
  const authorized = await call.authorize();
  if (!/^\d{1,9}$/.test(count)) throw badRequest(`${PARTS_HEADER} must be a count`);
  const upload = await storedUpload(call, uploads, id, Number(count));
  const body = new PartReader(upload, Number(count), await readPart(call));
  const state = newState(await upload.admit(authorized.grant));
  const found = await upload.findOrSetOutcome();
  const answer = new Answer(call, true);
  // The import goes on if the caller's connection breaks, since they will ask again.
  const response = answer.begin(ignore);
  const importing = importOnce({ call, authorized, registry: uploads.registry, upload, state, answer, body }, found);
  host.waitUntil(importing.then((last) => answer.end(last)));
  return response;
}

/** The whole file is in the request's body. */
async function importBody(call: Call, { registry }: Uploads, id: string): Promise<Response> {
  const authorized = await call.authorize();
  const key = await uploadKey(call, id);
  const state = newState(await ownerOf(call, authorized.grant));
  const earlier = registry.get(key);
  if (earlier) await checkOwner(earlier.owner, authorized.grant);
  register(registry, key, state);
  const answer = new Answer(call, false);
  const sender = new HttpSender(call, state, call.body, answer);
  const importing = importFrom(call, sender, () => sender.readOptions(), authorized).finally(async () => {
    sender.close();
    await call.end();
    state.isOver = true;
  });
  try {
    await Promise.race([sender.bodyEnded.promise, importing]);
  } catch (error) {
    const refused = call.httpErrorFor(error);
    if (JSON.stringify(refused.body).length <= KEPT_ERROR_CHARACTERS) state.error = refused.body;
    // A client may take an answer that comes before it has sent everything for a broken connection. A browser always does.
    const isOverLimit = refused.code === 'TIMEOUT' || refused.code === 'TOO_LARGE';
    if (sender.startMessage?.halfDuplex && !isOverLimit) await call.body.discard(call.setup.totalTimeoutMs);
    throw error;
  }
  const last = importing.then(
    (result): LastMessage => ({ type: 'result', result }),
    (error) => failure(call.httpErrorFor(error)),
  );
  host.waitUntil(last.then((message) => answer.end(message)));
  return answer.begin(sender.giveUp);
}

export function httpImportRoute(call: Call, uploads: Uploads, id: string): Promise<Response> {
  const count = call.request.headers.get(PARTS_HEADER);
  return count === null ? importBody(call, uploads, id) : importParts(call, uploads, id, count);
}

/** 204 if the upload will heed the command, 200 with its error if it had failed, and 409 if it is too late. */
export async function commandRoute(call: Call, uploads: Uploads, id: string, command: Command): Promise<Response> {
  const { grant } = await call.authorize();
  const upload = call.request.headers.has(PARTS_HEADER) ? await storedUpload(call, uploads, id, 0) : undefined;
  const state = uploads.registry.get(upload?.key ?? (await uploadKey(call, id)));
  let error: ErrorBody | undefined;
  let isTooLate = false;
  if (state) {
    // An import that runs here is told directly, which works even while it holds a pool's only connection.
    await checkOwner(state.owner, grant);
    ({ error, reachedCommit: isTooLate } = state);
    if (!isTooLate) await deliver(state, command);
  } else if (upload) {
    await upload.admit(grant);
    await upload.putCommand(command);
  } else throw noSuchUpload();
  if (upload && command === 'abort') {
    const last = await abortImport(upload);
    isTooLate = last.type === 'result';
    error = last.type === 'error' ? last.error : undefined;
  }
  await call.end();
  if (isTooLate) return noContent(409);
  return error ? Response.json(error) : noContent();
}
