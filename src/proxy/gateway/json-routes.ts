// The routes that answer with one JSON document: a table's columns, and the import of a plain POST.
import { readDescription } from '../../transfer/catalog/describe-table.js';
import type { Reject } from '../../transfer/import/options.js';
import { TERMS_HEADER } from '../../upload/protocol.js';
import type { Call } from './call.js';
import { optionsInQuery } from './caller-options.js';
import { describeColumn, termsOf } from './grant.js';
import { httpError, uploadIncomplete } from './http-error.js';
import { importFrom, type Sender } from './import.js';

const KEPT_REJECTS = 100;
const KEPT_REJECT_CHARACTERS = 1024 * 1024;

export async function describeRoute(call: Call): Promise<Response> {
  const { grant } = await call.authorize();
  optionsInQuery(call.request);
  const described = await readDescription(await call.connect(), call.table, call.bind({ settings: grant.settings }));
  await call.end();
  const headers = { [TERMS_HEADER]: encodeURIComponent(JSON.stringify(termsOf(grant, described))) };
  return Response.json(
    described.columns.map((column) => describeColumn(column, grant)),
    { headers },
  );
}

function plainSender({ request, body }: Call, rejects: Reject[]): Sender {
  const length = request.headers.get('content-length');
  const declared = length === null ? undefined : Number(length);
  let received = 0;
  let characters = 0;
  return {
    totalBytes: declared,
    get sentBytes() {
      return received;
    },
    async read() {
      const chunk = await body.read();
      received += chunk?.length ?? 0;
      if (!chunk && received < (declared ?? 0)) throw uploadIncomplete();
      return chunk;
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
  const result = await importFrom(call, plainSender(call, rejects), () => {
    if (/^multipart\//i.test(call.request.headers.get('content-type') ?? ''))
      throw httpError(415, 'BAD_REQUEST', 'the body must be the file itself, not a form that holds it');
    return optionsInQuery(call.request);
  });
  await call.end();
  return Response.json({ ...result, rejects });
}
