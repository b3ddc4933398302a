// The import that POST and the WebSocket share.
import { host } from '#host';
import { settlesWithin } from '../../base/async.js';
import { importFile } from '../../transfer/import/import.js';
import type { ImportResult, Reject } from '../../transfer/import/options.js';
import type { Progress } from '../../transfer/options.js';
import type { CallerOptions } from '../../upload/protocol.js';
import type { Call } from './call.js';
import { importOptions } from './grant.js';
import { Refusal, refusal } from './refusal.js';

/** The caller's side of an import. */
export interface Sender {
  /** What they say that they will send. */
  totalBytes: number | undefined;
  /** Asked for only once the table is ready. `null` comes only if the file is whole. */
  read(): Promise<Uint8Array | null>;
  onReject(reject: Reject): Promise<void> | void;
  onProgress?(progress: Progress): void;
  beforeCommit?(): Promise<void>;
}

const ON_COMPLETE_MS = 3000;
// A small file of much the same row packs as tightly as any attack, and does no harm.
const FREELY_UNPACKED_BYTES = 32 * 1024 * 1024;

function checkSize({ setup: { maxBytes } }: Call, bytes = 0): void {
  if (bytes > maxBytes) throw refusal(413, 'TOO_LARGE', `the upload is larger than maxBytes, which is ${maxBytes}`);
}

function checkExpansion({ setup: { maxExpansion } }: Call, packed: number, unpacked: number): void {
  if (unpacked <= Math.max(FREELY_UNPACKED_BYTES, maxExpansion * packed)) return;
  const message = `the gzip data unpacks to more than maxExpansion allows, which is ${maxExpansion} times its size`;
  throw new Refusal(413, message, { code: 'TOO_LARGE', hint: 'Send the file unpacked.' });
}

async function* bytesFrom(call: Call, sender: Sender): AsyncGenerator<Uint8Array> {
  let bytes = 0;
  for (let chunk = await call.fromCaller(sender.read()); chunk; chunk = await call.fromCaller(sender.read())) {
    bytes += chunk.length;
    checkSize(call, bytes);
    yield chunk;
  }
}

/** `chosen` is asked for after `authorize`, so that a refused caller hears nothing else. */
export async function importFrom(call: Call, sender: Sender, chosen: () => CallerOptions): Promise<ImportResult> {
  const { grant, screen } = await call.authorize();
  const options = importOptions(chosen(), grant);
  checkSize(call, sender.totalBytes);
  const source = bytesFrom(call, sender);
  screen.checkExpansion = (packed, unpacked) => checkExpansion(call, packed, unpacked);
  screen.beforeCommit = async () => {
    // A reader may stop at an end marker in the data, but only the sender's own end shows that the file is whole.
    while (!(await source.next()).done);
    await sender.beforeCommit?.();
  };
  const found = await importFile(
    await call.connect(),
    call.table,
    source,
    call.bind({
      ...options,
      totalBytes: sender.totalBytes,
      async onReject(reject: Reject) {
        await grant.onReject?.({ ...reject });
        await sender.onReject(reject);
      },
      onProgress(progress: Progress) {
        sender.onProgress?.(progress);
        return grant.onProgress?.(progress);
      },
    }),
  );
  if (!options.dryRun && grant.onComplete) {
    // The rows are stored. Told anything else, or nothing, the caller would send them again.
    const completing = (async () => grant.onComplete?.(found))().catch((error) =>
      call.setup.report(error, call.request),
    );
    host.protect(completing);
    await settlesWithin(completing, ON_COMPLETE_MS);
  }
  return { ...found, warnings: screen.warnings(found.warnings) };
}
