import { CopyError } from '../../base/error.js';
import { describeTable } from '../../transfer/catalog/describe-table.js';
import type { Reject } from '../../transfer/import/options.js';
import type { Call } from './call.js';
import { optionsInQuery } from './caller-options.js';
import { importFrom, type Sender } from './import.js';
import { refusal, stoppedShort } from './refusal.js';

const KEPT_REJECTS = 100;
const KEPT_REJECT_CHARACTERS = 1024 * 1024;

export async function describeRoute(call: Call): Promise<Response> {
  const { grant } = await call.authorize();
  optionsInQuery(call.request);
  const columns = await describeTable(await call.connect(), call.table, call.bind({ settings: grant.settings }));
  await call.end();
  return Response.json(columns);
}

const READ_BYTES = 128 * 1024;

/** Without a buffer to fill, a Worker gives a body 4 KiB at a time. Each chunk lasts until the next read. */
function bodyReader(body: ReadableStream<Uint8Array>): () => Promise<Uint8Array | undefined> {
  try {
    const reader = body.getReader({ mode: 'byob' });
    let buffer = new ArrayBuffer(READ_BYTES);
    return async () => {
      const { done, value } = await reader.read(new Uint8Array(buffer));
      if (done) return undefined;
      buffer = value.buffer;
      return value;
    };
  } catch {
    const reader = body.getReader();
    return async () => (await reader.read()).value;
  }
}

function bodySender(request: Request, rejects: Reject[]): Sender {
  const length = request.headers.get('content-length');
  const declared = length === null ? undefined : Number(length);
  let next: ReturnType<typeof bodyReader> | null;
  let [received, characters] = [0, 0];
  return {
    totalBytes: declared,
    async read() {
      next ??= request.body && bodyReader(request.body);
      const chunk = await next?.().catch((cause) =>
        Promise.reject(cause instanceof CopyError ? cause : stoppedShort(cause)),
      );
      received += chunk?.length ?? 0;
      if (!chunk && received < (declared ?? 0)) throw stoppedShort();
      return chunk ?? null;
    },
    onReject(reject) {
      if (rejects.length >= KEPT_REJECTS || characters >= KEPT_REJECT_CHARACTERS) return;
      characters += reject.text.length + reject.message.length + (reject.value?.length ?? 0);
      rejects.push(reject);
    },
  };
}

export async function importRoute(call: Call): Promise<Response> {
  const rejects: Reject[] = [];
  const result = await importFrom(call, bodySender(call.request, rejects), () => {
    if (/^multipart\//i.test(call.request.headers.get('content-type') ?? ''))
      throw refusal(415, 'BAD_REQUEST', 'the body must be the file itself, not a form that holds it');
    return optionsInQuery(call.request);
  });
  await call.end();
  return Response.json({ ...result, rejects });
}
