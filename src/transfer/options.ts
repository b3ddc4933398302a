// The options that all transfers share, and the calling of their callbacks.
import { ignore } from '../base/async.js';
import { CopyError, callerFailure, checkChoice, checkCount, checkRecord, invalidOption } from '../base/error.js';
import { optionNames } from '../base/option-names.js';
import type { Lease } from '../drivers/lease.js';
import { rowLimit } from '../formats/copy/dialect.js';

export interface Progress {
  /** From `importTables` and `copyTables`: the table, as the caller named it. */
  table?: string;
  /** From `importFiles`: the file that is being read. */
  file?: string;
  /** Of the source for an import, and of the output for an export. */
  bytes: number;
  totalBytes?: number;
  rows: number;
  rejected: number;
}

export type Wire = 'text' | 'binary';

export interface TransferOptions {
  /** How the rows travel. The result is the same, and `'auto'`, the default, picks the faster. */
  wire?: 'auto' | Wire | undefined;
  /** Server settings for this transfer alone. An object becomes JSON. */
  settings?: Readonly<Record<string, string | number | boolean | object>> | undefined;
  onProgress?: ((progress: Progress) => unknown) | undefined;
  /** For `onProgress`, where the source does not know its own size. */
  totalBytes?: number | undefined;
  /** A longer row is refused. The default is 64 MiB. */
  maxRowBytes?: number | undefined;
  /** Use up to this many connections. The default is one. */
  parallel?: number | undefined;
  signal?: AbortSignal | undefined;
}

export const TRANSFER_OPTIONS = optionNames<TransferOptions>({
  wire: 1,
  settings: 1,
  onProgress: 1,
  totalBytes: 1,
  maxRowBytes: 1,
  parallel: 1,
  signal: 1,
});

export function checkTransferOptions({
  wire,
  settings = {},
  totalBytes,
  maxRowBytes,
  parallel,
}: TransferOptions): void {
  checkCount('parallel', parallel, 1);
  checkRecord('settings', settings);
  checkChoice('wire', wire, ['auto', 'text', 'binary']);
  checkCount('totalBytes', totalBytes);
  rowLimit(maxRowBytes);
  for (const [name, value] of Object.entries(settings)) {
    // Skipping it would run the transfer without a role or a claim that the caller meant to set.
    if (value === undefined || value === null) throw invalidOption(`settings.${name} has no value`);
    if (name.toLowerCase() === 'client_encoding') {
      throw new CopyError("client_encoding must stay UTF8: use the dialect's encoding", {
        code: 'UNSUPPORTED_SETTING',
      });
    }
  }
}

type Stoppable = Pick<Lease, 'abort' | 'signal'>;

/** A listener that throws, or whose promise rejects while the transfer runs, fails the transfer. */
export function progressReporter({ onProgress, totalBytes: given }: TransferOptions, stop: Stoppable, known?: number) {
  const totalBytes = given ?? known;
  const fail = (cause: unknown) => stop.abort(callerFailure('onProgress', 'CALLBACK_FAILED', cause));
  return (bytes: number, rows: number, rejected = 0): void => {
    try {
      const returned = onProgress?.({ bytes, ...(totalBytes !== undefined && { totalBytes }), rows, rejected });
      if (returned) Promise.resolve(returned).then(ignore, fail);
    } catch (cause) {
      fail(cause);
    }
    stop.signal.throwIfAborted();
  };
}

/** Runs one of the caller's callbacks, and waits for it no longer than the transfer lasts. */
export async function runCallback(name: string, lease: Lease, call: () => unknown): Promise<void> {
  try {
    const returned = call();
    if (returned) await lease.wait(returned);
  } catch (cause) {
    lease.signal.throwIfAborted();
    throw callerFailure(name, 'CALLBACK_FAILED', cause);
  }
  lease.signal.throwIfAborted();
}
