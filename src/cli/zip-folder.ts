// A zip archive as a folder. No name in it is ever opened as a path.

import { Budget } from '../input/budget.js';
import { Input } from '../input/input.js';
import { rangesOf } from '../input/ranges.js';
import { SourceReader } from '../input/source.js';
import { listZip, type ZipEntry } from '../input/zip.js';
import type { Input as OpenInput } from './files.js';
import { isDataFile, isSkippedFolder } from './folders.js';

async function* chunksOf(entry: ZipEntry): AsyncGenerator<Uint8Array> {
  const chunks = entry.open();
  try {
    for (let chunk = await chunks.read(); chunk; chunk = await chunks.read()) yield chunk;
  } finally {
    chunks.close();
  }
}

function holdsData({ name }: ZipEntry): boolean {
  const parts = name.split('/');
  return isDataFile(parts.pop() as string) && !parts.some(isSkippedFolder);
}

export async function filesInZip({ source, stats }: OpenInput, label: string, signal: AbortSignal) {
  const chunks = new SourceReader(source, signal);
  const ranges = await rangesOf(new Input(chunks, { ranges: chunks.ranges }), 'a zip archive');
  const entries = (await listZip(ranges, label, new Budget(signal))).filter(holdsData);
  return entries
    .map((entry) => ({ name: entry.name, input: { source: chunksOf(entry), totalBytes: entry.size, stats } }))
    .sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
}
