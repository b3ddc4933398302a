import { describeTable } from '../../transfer/describe-table.js';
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

function bodySender({ body, headers }: Request, rejects: Reject[]): Sender {
  const declared = headers.has('content-length') ? Number(headers.get('content-length')) : undefined;
  let reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  let [received, characters] = [0, 0];
  return {
    totalBytes: declared,
    async read() {
      reader ??= body?.getReader();
      const next = await reader?.read().catch((cause) => Promise.reject(stoppedShort(cause)));
      received += next?.value?.length ?? 0;
      if (!next?.value && received < (declared ?? 0)) throw stoppedShort();
      return next?.value ?? null;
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
