// The uploads over HTTP that this instance is importing, so that a command in another request can reach them.
//
// In a Worker, one request may not touch another's timers or streams. So requests share only plain data, and poll it.
import type { Command, ErrorBody } from '../../../upload/protocol.js';
import { httpError, uploadIncomplete } from '../http-error.js';
import type { Owner } from './owner.js';

export const POLL_MS = 25;
const ROLLBACK_MS = 3000;
const REMEMBERED_UPLOADS = 1000;

export interface UploadState {
  readonly owner: Owner;
  command?: Command;
  /** How many commands have come. */
  commands: number;
  reachedCommit: boolean;
  isOver: boolean;
  /** Why it failed, for a client whose connection broke before it could hear. */
  error?: ErrorBody;
}

export const newState = (owner: Owner): UploadState => ({ owner, commands: 0, reachedCommit: false, isOver: false });

export const sleep = (milliseconds: number): Promise<void> =>
  new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Uploads by key, oldest first. It has the running ones and, without storage, the latest finished ones. */
export type Registry = Map<string, UploadState>;

/** A browser sends a request again if its connection breaks before the answer, and the rows must not be stored twice. */
export function register(registry: Registry, key: string, state: UploadState): void {
  const earlier = registry.get(key);
  if (earlier?.reachedCommit)
    throw httpError(409, '08007', 'this upload came twice, and the outcome of the first is unknown');
  if (earlier?.command === 'abort') throw uploadIncomplete();
  if (earlier) earlier.command = 'abort';
  registry.set(key, state);
  for (const [oldest, { isOver }] of registry) {
    if (registry.size <= REMEMBERED_UPLOADS) break;
    if (isOver) registry.delete(oldest);
  }
}

/** Passes a command to a running upload. An abort waits, for a limited time, until the import has rolled back. */
export async function deliver(state: UploadState, command: Command): Promise<void> {
  state.commands++;
  if (command === 'abort' || (command === 'commit' && !state.command)) state.command = command;
  for (let waited = 0; command === 'abort' && !state.isOver && waited < ROLLBACK_MS; waited += POLL_MS)
    await sleep(POLL_MS);
}
