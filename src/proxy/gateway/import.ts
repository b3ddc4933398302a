// Runs an import for the gateway, whether the file comes in a plain POST, over a WebSocket or as an upload over HTTP.
import { host } from '#host';
import { settlesWithin, untilAborted } from '../../base/async.js';
import type { Query } from '../../drivers/driver.js';
import { Budget } from '../../input/budget.js';
import { importFile } from '../../transfer/import/import.js';
import type { ImportResult, Reject, Skip } from '../../transfer/import/options.js';
import type { Progress } from '../../transfer/options.js';
import { type CallerOptions, type GatewayReject, mayExpand } from '../../upload/protocol.js';
import type { Call, GatewaySetup } from './call.js';
import { readConstraints } from './constraints.js';
import { importOptions } from './grant.js';
import { HttpError, httpError } from './http-error.js';

/** Where an import gets the caller's file from, and sends its rejects and progress to. Each transport has its own. */
export interface Sender {
  /** The size that the caller has declared. */
  readonly totalBytes: number | undefined;
  /** The bytes received so far, before any decompression. */
  readonly sentBytes: number;
  /** `null` comes only if the file is whole. */
  read(): Promise<Uint8Array | null>;
  /** Whether skipped rows are to be sent as the rejects are. */
  readonly wantsSkips?: boolean | undefined;
  onReject(reject: GatewayReject): Promise<void> | void;
  onProgress?(progress: Progress): void;
  /** `query` runs in the import's transaction. */
  afterBegin?(query: Query): Promise<void>;
  beforeCommit?(dryRun: boolean, query: Query, result: ImportResult): Promise<void>;
}

export type Authorized = Awaited<ReturnType<Call['authorize']>>;

// Without a limit, a file that is imported twice would have every row sent back as skipped.
const MAX_SKIPS = 1000;
const ON_COMPLETE_MS = 3000;
// Stands for no limit: gzip cannot reach this ratio, and JSON has no Infinity.
const ANY_EXPANSION = 2000;

export const offeredExpansion = ({ maxExpansion }: GatewaySetup): number => Math.min(maxExpansion, ANY_EXPANSION);

function checkSize({ setup: { maxBytes } }: Call, bytes = 0): void {
  if (bytes > maxBytes) throw httpError(413, 'TOO_LARGE', `the upload is larger than maxBytes, which is ${maxBytes}`);
}

export function checkExpansion({ setup: { maxExpansion } }: Call, compressed: number, decompressed: number): void {
  if (mayExpand(compressed, decompressed, maxExpansion)) return;
  const message = `the upload expands to more than maxExpansion allows, which is ${maxExpansion} times its size`;
  throw new HttpError(413, message, { code: 'TOO_LARGE', hint: 'Send the rows as CSV that is not packed.' });
}

function readFrom(call: Call, sender: Sender): Promise<Uint8Array | null> {
  call.rate.wait();
  return untilAborted(sender.read(), call.signal).finally(() => {
    call.rate.stopWaiting();
    call.rate.moved(sender.sentBytes);
  });
}

async function* bytesFrom(call: Call, sender: Sender, first: Uint8Array | null): AsyncGenerator<Uint8Array> {
  let bytes = 0;
  for (let chunk = first; chunk; chunk = await readFrom(call, sender)) {
    bytes += chunk.length;
    checkSize(call, bytes);
    yield chunk;
  }
}

/**
 * `chosen` gives the caller's options. It is called after `authorize`, so that a refused caller gets no other error.
 */
export async function importFrom(
  call: Call,
  sender: Sender,
  chosen: () => CallerOptions | Promise<CallerOptions>,
  authorized?: Authorized,
): Promise<ImportResult> {
  const { grant, redactor } = authorized ?? (await call.authorize());
  const options = importOptions(await chosen(), grant);
  checkSize(call, sender.totalBytes);
  // A caller who sends nothing must not hold one of the database's connections.
  const source = bytesFrom(call, sender, await readFrom(call, sender));
  const budget = new Budget(call.signal, (bytes) => checkExpansion(call, sender.sentBytes, bytes));
  redactor.budget = budget;
  redactor.afterBegin = sender.afterBegin?.bind(sender);
  redactor.beforeCommit = async (query, result) => {
    // A reader may stop at an end marker in the data, but only the sender's own end shows that the file is whole.
    while (!(await source.next()).done);
    await sender.beforeCommit?.(!!options.dryRun, query, { ...result, warnings: redactor.warnings(result.warnings) });
  };
  const db = await call.connect();
  redactor.constraints = await readConstraints(db, call.table, call.signal);
  let skips = 0;
  const onSkip = (skip: Skip) => (skips++ < MAX_SKIPS ? sender.onReject(skip as Skip & Reject) : undefined);
  const found = await importFile(
    db,
    call.table,
    source,
    call.bind({
      ...options,
      totalBytes: sender.totalBytes,
      onSkip: sender.wantsSkips && options.onConflict ? onSkip : undefined,
      async onReject(reject: Reject) {
        await budget.step(0, 'rejects');
        await grant.onReject?.({ ...reject });
        await sender.onReject({ ...reject, ...redactor.marksOf(reject.message) });
      },
      onProgress(progress: Progress) {
        sender.onProgress?.(progress);
        return grant.onProgress?.(progress);
      },
    }),
  );
  if (!options.dryRun && grant.onComplete) {
    // The rows are stored, so a failed or slow `onComplete` must not look like a failure: the caller would send them
    // again.
    const completing = (async () => grant.onComplete?.(found))().catch((error) =>
      call.setup.report(error, call.request),
    );
    host.waitUntil(completing);
    await settlesWithin(completing, ON_COMPLETE_MS);
  }
  return { ...found, warnings: redactor.warnings(found.warnings) };
}
