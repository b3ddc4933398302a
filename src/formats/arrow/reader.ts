// Opens an Arrow stream or file, and gives its columns to the reader in columnar/.
import type { Input } from '../../input/input.js';
import { rangesOf } from '../../input/ranges.js';
import { pandasFrame } from '../columnar/pandas.js';
import { checkStart, openColumnar } from '../columnar/reader.js';
import type { Hints, OpenFile } from '../format.js';
import { ARROW_START } from '../signatures.js';
import { RecordBatchReader } from './batches.js';
import { openFile, openStream } from './messages.js';
import { type ArrowNode, readSchema } from './schema.js';

export async function openArrow(input: Input, hints: Hints): Promise<OpenFile> {
  const start = String.fromCharCode(...(await input.peek(8)).bytes);
  await checkStart(input, hints, 'Arrow', ARROW_START.test(start));
  const messages = await (start[0] === 'A' ? openFile(await rangesOf(input, 'an Arrow file')) : openStream(input));
  const schema = readSchema(messages.schema);
  const names = schema.nodes.map(({ name }) => name);
  const { unnamed, range } = pandasFrame(messages.schema.metadata?.get('pandas'), names, hints.matcher.heading);
  const unreadable = "an index that pandas keeps only in the file's metadata";
  const own = { layout: 'null' as const, size: 0, children: [] };
  const index: ArrowNode[] = range ? [{ name: range.name, shape: 'struct', children: [], own, unreadable }] : [];
  return openColumnar(input, hints, {
    format: 'Arrow',
    nodes: [...schema.nodes, ...index],
    unnamed,
    rows: (assembler) => new RecordBatchReader(assembler, messages, schema),
  });
}
