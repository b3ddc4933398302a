// Reads the small XML parts of a workbook, such as its list of sheets, with the sheet scanner's own tokenizer.
import { decodeText } from '../../base/bytes.js';
import { type CopyError, quoted } from '../../base/error.js';
import type { FormatsModule } from '../../core/formats-module.js';
import type { Budget } from '../../input/budget.js';
import { damaged, MIB, overLimit, unsupported } from '../../input/file-errors.js';
import type { ZipEntry } from '../../input/zip.js';

/** The mark of an export. A program that saves the workbook again puts its own name there. */
export const APP_NAME = 'pg-copy-wasm';

const MAX_PART_BYTES = 32 * MIB;
/** Tags that become objects take longer than a sheet's. */
const PARSED_BYTES_PER_BYTE = 4;

/** In the order of wasm/formats/xml.h. */
const XML_STATUSES = ['ok', 'cut off', 'malformed', 'doctype'] as const;

/** A closing tag's name begins with a slash, and an empty element gives both tags. No name has its prefix. */
export interface Tag {
  name: string;
  attributes: Map<string, string>;
}

export const damagedWorkbook = (reason: string, line?: number): CopyError => damaged('the workbook', reason, line);

export function xmlFailure(status: 'cut off' | 'malformed' | 'doctype', part: ZipEntry, line?: number): CopyError {
  const name = quoted(part.name);
  if (status === 'doctype')
    return unsupported(`${name} in the workbook has a DOCTYPE, and XML entities are never expanded`);
  return damagedWorkbook(`${name} ${status === 'cut off' ? 'ends too soon' : 'is not well-formed XML'}`, line);
}

function* tagsOf(encoded: string): Generator<Tag> {
  for (let at = 0, end = 0; at < encoded.length; at = end) {
    end = encoded.indexOf('\x01', at + 1);
    if (end < 0) end = encoded.length;
    const [name = '', ...rest] = encoded.slice(at + 1, end).split('\x02', 201);
    const attributes = new Map<string, string>();
    for (let i = 0; i < rest.length; i += 2) attributes.set(rest[i] as string, rest[i + 1] as string);
    yield { name, attributes };
  }
}

export async function readTags(
  { module, budget }: { module: FormatsModule; budget: Budget },
  part: ZipEntry,
): Promise<Iterable<Tag>> {
  if (part.size > MAX_PART_BYTES)
    throw overLimit(`${quoted(part.name)} in the workbook is over the limit of ${MAX_PART_BYTES / MIB} MiB`);
  await budget.step(PARSED_BYTES_PER_BYTE * part.size);
  const input = part.open();
  const chunks: Uint8Array[] = [];
  for (let chunk = await input.read(); chunk; chunk = await input.read()) chunks.push(chunk);
  const status = XML_STATUSES[module.call.xml_list_tags(module.setScratch(...chunks))] ?? 'malformed';
  if (status !== 'ok') throw xmlFailure(status, part);
  return tagsOf(decodeText(module.content(module.call.answer())));
}
