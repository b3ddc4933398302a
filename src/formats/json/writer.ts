// Writes NDJSON, or one JSON array with an object on each line.
import { encodeText } from '../../base/bytes.js';
import { CopyError, quoted } from '../../base/error.js';
import { type Column, findRepeated } from '../../schema/columns.js';
import { Rewriter } from '../rewriter.js';

function objectWriter(target: 'ndjson' | 'json elements', columns: readonly Column[]): Rewriter {
  const column = findRepeated(columns.map(({ name }) => name));
  if (column !== undefined) {
    const message = `two columns are named ${quoted(column)}, and an object would keep only one`;
    throw new CopyError(message, { code: '42701', column, hint: 'Give each column a name of its own.' });
  }
  return new Rewriter(
    target,
    columns.map(({ name, type }) => ({ label: `${JSON.stringify(name)}:`, type })),
  );
}

export function writeNdjson(columns: readonly Column[], text: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  return objectWriter('ndjson', columns).rewrite(text);
}

export async function* writeJson(
  columns: readonly Column[],
  text: AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array, void> {
  let empty = true;
  // The bracket waits for the first row, so that a refused export has no first bytes.
  for await (const chunk of objectWriter('json elements', columns).rewrite(text)) {
    if (empty) yield encodeText('[');
    empty = false;
    yield chunk;
  }
  yield encodeText(empty ? '[]\n' : '\n]\n');
}
