// Opens a Parquet file, and gives its columns to the reader in columnar/.
import { decodeText } from '../../base/bytes.js';
import type { Input } from '../../input/input.js';
import { rangesOf } from '../../input/ranges.js';
import type { Destination } from '../../schema/matcher.js';
import { isTextKind } from '../../schema/types.js';
import { retyped, TEXT } from '../columnar/nodes.js';
import { pandasFrame } from '../columnar/pandas.js';
import { checkStart, openColumnar } from '../columnar/reader.js';
import type { Hints, OpenFile } from '../format.js';
import { asPandasMeans, asSparkMeans } from './conventions.js';
import { metadataAt, readFooter } from './footer.js';
import { rangeNodes } from './range-index.js';
import { RowGroups } from './row-groups.js';
import { type ParquetNode, readSchema } from './schema.js';

/** Older writers store strings as bare bytes, which only a column of text or JSON shows them to be. */
function bytesAsText(node: ParquetNode, { type: wanted }: Destination): ParquetNode {
  const isText =
    wanted?.known && (isTextKind(wanted) || (wanted.kind.startsWith('json') && !node.leaf === !!wanted.array));
  return isText ? retyped(node, (type) => (type.kind === 'bytea' ? TEXT : type)) : node;
}

export async function openParquet(input: Input, hints: Hints): Promise<OpenFile> {
  await checkStart(input, hints, 'Parquet', /^PAR[1E]/.test(decodeText((await input.peek(4)).bytes)));
  const file = await rangesOf(input, 'a Parquet file');
  const footer = await readFooter(file, input.budget);
  const stored = asSparkMeans(await readSchema(footer), footer);
  const frame = pandasFrame(
    metadataAt(footer, 'pandas'),
    stored.map(({ name }) => name),
    hints.matcher.heading,
  );
  return openColumnar(input, hints, {
    format: 'Parquet',
    nodes: [...stored.map((node) => asPandasMeans(node, frame)), ...rangeNodes(frame.range, footer)],
    unnamed: frame.unnamed,
    adapt: bytesAsText,
    rows: (assembler) => new RowGroups(assembler, file, footer.row_groups),
  });
}
