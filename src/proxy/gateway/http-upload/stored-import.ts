// Imports an upload's stored parts once, however often and wherever its last request arrives.
import { untilAborted } from '../../../base/async.js';
import { CopyError } from '../../../base/error.js';
import type { Query } from '../../../drivers/driver.js';
import type { ImportResult } from '../../../transfer/import/options.js';
import type { Command, LastMessage } from '../../../upload/protocol.js';
import type { Call } from '../call.js';
import { asHttpError, BUSY, httpError, uploadIncomplete } from '../http-error.js';
import { type Authorized, importFrom } from '../import.js';
import { type Answer, failure } from './answer.js';
import type { PartReader } from './part-reader.js';
import { type Registry, sleep, type UploadState } from './registry.js';
import { HttpSender } from './sender.js';
import type { Outcome, StoredUpload } from './stored-upload.js';

const FIRST_WAIT_MS = 50;
const LONGEST_WAIT_MS = 1000;
const LOCK_TRIES = 12;

// The database was lost, restarted or full, or another request has the lock.
const TRANSIENT = /^(0800|57P0|53300)/;

const backOff = (tries: number) => sleep(Math.min(FIRST_WAIT_MS * 2 ** tries, LONGEST_WAIT_MS));

const busy = () => httpError(503, BUSY, 'another request is importing this upload');

export interface LastRequest {
  call: Call;
  authorized: Authorized;
  registry: Registry;
  upload: StoredUpload;
  state: UploadState;
  answer: Answer;
  body: PartReader;
}

class StoredSender extends HttpSender {
  readonly #request: LastRequest;
  #stamp: string | undefined;

  constructor(request: LastRequest) {
    super(request.call, request.state, request.body, request.answer);
    this.#request = request;
  }

  async afterBegin(query: Query): Promise<void> {
    const { upload, registry, state } = this.#request;
    if (!(await upload.beginImport(query))) throw busy();
    registry.set(upload.key, state);
  }

  protected override async collectCommands(query: Query): Promise<void> {
    const { upload, state } = this.#request;
    const [command, stamp] = await upload.readCommand(query);
    if (stamp !== this.#stamp) state.commands++;
    this.#stamp = stamp;
    if (command && command !== 'wait' && state.command !== 'abort') state.command = command as Command;
  }

  override async beforeCommit(dryRun: boolean, query: Query, result: ImportResult): Promise<void> {
    const { upload, answer } = this.#request;
    await super.beforeCommit(dryRun, query, result);
    if (!dryRun) await upload.recordCommit(query, { last: { type: 'result', result }, rejects: answer.held });
  }
}

/** `undefined` if the import failed for a transient reason, so that the client should retry. */
async function tryImport(request: LastRequest): Promise<LastMessage | undefined> {
  const { call, authorized, registry, upload, state, body } = request;
  const sender = new StoredSender(request);
  const importing = (async () => {
    await body.prepare(call.signal);
    return importFrom(call, sender, () => sender.readOptions(), authorized);
  })().finally(async () => {
    sender.close();
    // What follows needs a connection, and a pool may have only one.
    await Promise.all([call.end(), body.close()]);
    state.isOver = true;
    if (registry.get(upload.key) === state) registry.delete(upload.key);
  });
  try {
    return { type: 'result', result: await importing };
  } catch (error) {
    const wasCancelled =
      error instanceof CopyError && error.code === '57014' && (await upload.readCommand())[0] === 'abort';
    const refused = call.httpErrorFor(wasCancelled ? uploadIncomplete() : error);
    return TRANSIENT.test(refused.code) ? undefined : failure(refused);
  }
}

async function importOrRepeat(request: LastRequest, first: Outcome | 'running' | undefined) {
  const { call, upload, answer } = request;
  const { connected, maxConcurrent } = call.setup;
  let found = first;
  // The file is already stored, so at maxConcurrent this request waits, where others are refused.
  for (let tries = 0; found === 'running' || (!found && connected.size >= maxConcurrent); tries++) {
    if (answer.hasLeft) return undefined;
    await untilAborted(backOff(tries), call.signal);
    found = await upload.findOrSetOutcome();
  }
  if (found) {
    await answer.sendHeld(found.rejects);
    if (found.last.type === 'result') answer.sendMessage({ type: 'prepared' });
    return found.last;
  }

  const last = await tryImport(request);
  if (!last) return undefined;
  const ours = { last, rejects: answer.held };
  // A commit has its outcome already. A failure or a dry run gets one now, unless a repeat has taken over meanwhile.
  if (!(last.type === 'result' && upload.hasRecordedCommit) && (await setOutcomeWithRetries(upload, ours)) !== ours)
    return undefined;
  await upload.deleteParts();
  return last;
}

/** Retries `findOrSetOutcome`, since a request that only reads the outcome also holds the lock briefly. */
async function setOutcomeWithRetries(upload: StoredUpload, otherwise: Outcome, meanwhile?: () => Promise<void>) {
  for (let tries = 0; tries < LOCK_TRIES; tries++) {
    const found = await upload.findOrSetOutcome(otherwise);
    if (found !== 'running') return found;
    await meanwhile?.();
    await backOff(tries);
  }
  return undefined;
}

/** Never fails. `undefined` leaves the client to ask again, since this request cannot say how the upload ends. */
export async function importOnce(
  request: LastRequest,
  found: Outcome | 'running' | undefined,
): Promise<LastMessage | undefined> {
  const { call } = request;
  try {
    return await importOrRepeat(request, found);
  } catch (error) {
    const { cause } = asHttpError(error);
    if (cause) call.setup.report(cause, call.request);
    return undefined;
  } finally {
    await call.end();
  }
}

/** Resolves once the upload has an outcome, which is its result if the commit came first. */
export async function abortImport(upload: StoredUpload): Promise<LastMessage> {
  const aborted = { last: failure(uploadIncomplete()), rejects: [] };
  const found = await setOutcomeWithRetries(upload, aborted, () => upload.cancelStatement());
  if (!found) throw busy();
  if (found === aborted) await upload.deleteParts();
  return found.last;
}
