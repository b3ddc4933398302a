import { host } from '#host';
import { ignore } from '../../base/async.js';
import { encodeText } from '../../base/bytes.js';
import { type ExportFileOptions, exportFile } from '../../transfer/export/export-file.js';
import type { Call } from './call.js';
import { optionsInQuery } from './caller-options.js';
import { exportOptions } from './grant.js';
import { type Refusal, stoppedShort } from './refusal.js';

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

/** A person can read it, and no COPY accepts it: for its open quote, its zero byte, or in binary, its length. */
const failureMark = ({ message }: Refusal) => encodeText(`\n"THIS EXPORT IS INCOMPLETE: ${message}\0\n`);

/** The status waits for the first bytes. A failure after them breaks the body off. */
export async function exportRoute(call: Call, table: string): Promise<Response> {
  const { grant } = await call.authorize();
  const { options, columns } = exportOptions(optionsInQuery(call.request), grant);
  const file = exportFile(await call.connect(), { table: call.table, columns, where: grant.where }, call.bind(options));
  const reader = file.getReader();
  const first = await reader.read();
  let callerMoved = call.awaitCaller();
  let failure: Refusal | undefined;
  const source: UnderlyingDefaultSource<Uint8Array> = {
    start(controller) {
      if (first.value) controller.enqueue(first.value);
      const fail = (error: unknown) => {
        failure = call.refusalFor(error);
        if (host.breaksBodiesOff) controller.error(failure);
        else controller.enqueue(failureMark(failure));
      };
      file.result
        .catch(fail)
        .catch(ignore)
        .finally(() => call.end());
    },
    async pull(controller) {
      if (failure) throw failure;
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
