// The three routes of plain HTTP.
import { ignore } from '../../base/async.js';
import { describeTable } from '../../transfer/describe-table.js';
import { type ExportFileOptions, exportFile } from '../../transfer/export/export-file.js';
import type { Reject } from '../../transfer/import/options.js';
import type { Call } from './call.js';
import { optionsInQuery } from './caller-options.js';
import { exportOptions } from './grant.js';
import { importFrom, type Sender } from './import.js';
import { refusal, stoppedShort } from './refusal.js';

const KEPT_REJECTS = 100;
const KEPT_REJECT_CHARACTERS = 1024 * 1024;

const chosenIn = ({ request }: Call) => optionsInQuery(new URL(request.url).searchParams);

export async function describeRoute(call: Call): Promise<Response> {
  const { grant } = await call.authorize();
  chosenIn(call);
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
    return chosenIn(call);
  });
  await call.end();
  return Response.json({ ...result, rejects });
}

const MEDIA = {
  csv: { type: 'text/csv', extension: 'csv' },
  text: { type: 'text/plain', extension: 'txt' },
  binary: { type: 'application/octet-stream', extension: 'bin' },
};

function downloadHeaders({ format, encoding }: ExportFileOptions, table: string, filename?: string): HeadersInit {
  const { type, extension } = MEDIA[format];
  const name = filename ?? `${table}.${extension}`;
  const encoded = Array.from(new TextEncoder().encode(name), (byte) =>
    /[\w.-]/.test(String.fromCharCode(byte))
      ? String.fromCharCode(byte)
      : `%${byte.toString(16).padStart(2, '0').toUpperCase()}`,
  );
  return {
    'content-type': format === 'binary' || encoding ? type : `${type}; charset=utf-8`,
    'content-disposition': `attachment; filename="${name.replace(/[^\w .()-]/g, '_')}"; filename*=UTF-8''${encoded.join('')}`,
  };
}

/** The status waits for the first bytes. A failure after them breaks the body off. */
export async function exportRoute(call: Call, table: string): Promise<Response> {
  const { grant } = await call.authorize();
  const { options, columns } = exportOptions(chosenIn(call), grant);
  const file = exportFile(await call.connect(), { table: call.table, columns, where: grant.where }, call.bind(options));
  const reader = file.getReader();
  const first = await reader.read();
  let callerMoved = call.awaitCaller();
  const source: UnderlyingDefaultSource<Uint8Array> = {
    start(controller) {
      if (first.value) controller.enqueue(first.value);
      file.result.catch((error) => controller.error(call.refusalFor(error))).finally(() => call.end());
    },
    async pull(controller) {
      callerMoved();
      const next = await reader.read().catch(ignore);
      if (next?.done) controller.close();
      if (!next?.value) return;
      callerMoved = call.awaitCaller();
      controller.enqueue(next.value);
    },
    cancel: () => call.abort(stoppedShort()),
  };
  const headers = downloadHeaders(options, table, grant.filename);
  return new Response(new ReadableStream(source, { highWaterMark: 0 }), { headers });
}
