// The route that exports a table as a download.
import { host } from '#host';
import { ignore } from '../../base/async.js';
import { encodeText } from '../../base/bytes.js';
import { type ExportFileOptions, exportFile, type FileExport } from '../../transfer/export/export-file.js';
import type { Call } from './call.js';
import { compressionInQuery, optionsInQuery } from './caller-options.js';
import { exportOptions } from './grant.js';
import { type HttpError, uploadIncomplete } from './http-error.js';

const MEDIA = {
  csv: { type: 'text/csv', extension: 'csv' },
  text: { type: 'text/plain', extension: 'txt' },
  binary: { type: 'application/octet-stream', extension: 'bin' },
  ndjson: { type: 'application/x-ndjson', extension: 'ndjson' },
  json: { type: 'application/json', extension: 'json' },
  xlsx: { type: 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet', extension: 'xlsx' },
  parquet: { type: 'application/vnd.apache.parquet', extension: 'parquet' },
  arrow: { type: 'application/vnd.apache.arrow.stream', extension: 'arrows' },
};

function downloadHeaders(
  { format, encoding, compression }: ExportFileOptions,
  table: string,
  filename?: string,
): HeadersInit {
  const { type, extension } = MEDIA[format];
  const name = filename ?? `${table}.${extension}${compression ? '.gz' : ''}`;
  const encoded = Array.from(encodeText(name), (byte) =>
    /[\w.-]/.test(String.fromCharCode(byte))
      ? String.fromCharCode(byte)
      : `%${byte.toString(16).padStart(2, '0').toUpperCase()}`,
  );
  return {
    'content-type': compression
      ? 'application/gzip'
      : type.startsWith('text/') && !encoding
        ? `${type}; charset=utf-8`
        : type,
    'content-disposition': `attachment; filename="${name.replace(/[^\w .()-]/g, '_')}"; filename*=UTF-8''${encoded.join('')}`,
  };
}

/**
 * Text that is appended to an export that failed. A person can read it, and no parser accepts it, because of its
 * unclosed quote, its zero byte or, in binary COPY, its length.
 */
const failureMark = ({ message }: HttpError) => encodeText(`\n"THIS EXPORT IS INCOMPLETE: ${message}\0\n`);

// How long a reader has to take the mark of a failure, before the response is broken off without it.
const MARK_MS = 1000;

/** The response body. A failure appends `failureMark`, since a proxy may pass a broken response on as complete. */
function bodyOf(call: Call, file: FileExport, reader: ReadableStreamDefaultReader<Uint8Array>, first?: Uint8Array) {
  let bytes = first?.length ?? 0;
  call.rate.wait();
  let failure: HttpError | undefined;
  const source: UnderlyingDefaultSource<Uint8Array> = {
    start(controller) {
      if (first) controller.enqueue(first);
      function fail(error: unknown): void {
        failure = call.httpErrorFor(error);
        controller.enqueue(failureMark(failure));
        if (host.breaksBodiesOff) setTimeout(() => controller.error(failure), MARK_MS);
      }
      // `result` settles even when nobody reads. After a cancel, `fail` throws, as there is no stream left to mark.
      file.result
        .catch(fail)
        .catch(ignore)
        .finally(() => call.end());
    },
    async pull(controller) {
      if (failure) throw failure;
      call.rate.stopWaiting();
      call.rate.moved(bytes);
      // A failed read is left to `fail`, whose mark answers this pull.
      const next = await reader.read().catch(ignore);
      if (next?.done) controller.close();
      if (!next?.value) return;
      bytes += next.value.length;
      if (!call.signal.aborted) call.rate.wait();
      controller.enqueue(next.value);
    },
    cancel: () => call.abort(uploadIncomplete()),
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}

/** Responds only once the first bytes are ready, so that an early failure still gets an error status. */
export async function exportRoute(call: Call, table: string): Promise<Response> {
  const { grant } = await call.authorize();
  const { options, columns } = exportOptions(optionsInQuery(call.request), grant, compressionInQuery(call.request));
  const file = exportFile(await call.connect(), { table: call.table, columns, where: grant.where }, call.bind(options));
  const headers = downloadHeaders(options, table, grant.filename);
  const reader = file.getReader();
  return new Response(bodyOf(call, file, reader, (await reader.read()).value), { headers });
}
