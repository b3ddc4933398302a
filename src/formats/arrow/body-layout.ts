// Works out where the wanted columns lie in a record batch's body. The batch's metadata has flat lists of arrays and
// buffers, in the schema's order, so they are matched to the schema's tree of types here.
import { overLimit } from '../../input/file-errors.js';
import { isCount } from '../columnar/nodes.js';
import { MAX_GAP_BYTES } from './messages.js';
import { type BatchMessage, damagedArrow, V4 } from './metadata.js';
import { type ArrayType, LAYOUTS } from './schema.js';

const MAX_VALUES = 2 ** 31 - 1;
const LAYOUT_NUMBERS = new Map(Object.keys(LAYOUTS).map((layout, number) => [layout, number]));

export interface WantedBuffer {
  /** In the message's body. */
  offset: number;
  length: number;
  /** The index in `words` that gets the buffer's start in the module. Its length goes in the next word. */
  slot: number;
}

/** The arrays of one body, as `body_open` in wasm/formats/arrow.h takes them. */
export interface BodyLayout {
  arrays: number;
  words: number[];
  /** The wanted buffers that are not empty, in the body's order. */
  buffers: WantedBuffer[];
}

function checkBody({ batch, bodyLength }: BatchMessage): void {
  let end = 0;
  for (const { offset, length } of batch.regions.filter(({ length }) => length !== 0).sort(byOffset)) {
    if (offset < end || length < 0) throw damagedArrow("a batch's buffers overlap");
    end = offset + length;
  }
  // With too long a body, the next batch would be passed over.
  if (end > bodyLength || bodyLength - end >= MAX_GAP_BYTES)
    throw damagedArrow('a batch has not the length that it states');
}

const byOffset = (one: { offset: number }, other: { offset: number }) => one.offset - other.offset;

export function bodyLayoutOf(
  message: BatchMessage,
  columns: readonly ArrayType[],
  isWanted: (column: ArrayType) => boolean,
): BodyLayout {
  const { length: rows, nodes, regions, variadic } = message.batch;
  const mismatch = () => damagedArrow('a batch is not as its schema says');
  const body: BodyLayout = { arrays: 0, words: [], buffers: [] };
  const { words } = body;
  let node = 0;
  let region = 0;
  let views = 0;

  /** Writes an array's header. Returns the index of the word that `end` sets to the count of arrays in its subtree. */
  function begin({ layout, size, dictionary }: ArrayType, length: number, hasNulls: boolean, buffers: number): number {
    if (length > MAX_VALUES) throw overLimit(`an Arrow array has more than the limit of ${MAX_VALUES} values`);
    const number = LAYOUT_NUMBERS.get(layout) as number;
    return words.push(number, size, length, Number(hasNulls), dictionary?.index ?? 0, body.arrays++, buffers) - 2;
  }
  function end(slot: number): void {
    words[slot] = body.arrays - (words[slot] as number);
  }

  function add(type: ArrayType, wanted: boolean): void {
    const { length, nullCount } = nodes[node++] ?? {};
    // In metadata V4, a union has a validity buffer too.
    const more =
      type.layout === 'views' ? variadic[views++] : Number(type.layout.endsWith('union') && message.version === V4);
    if (!isCount(length) || !isCount(more)) throw mismatch();
    const count = LAYOUTS[type.layout] + more;
    const own = regions.slice(region, region + count);
    region += count;
    if (own.length < count) throw mismatch();
    const slot = wanted ? begin(type, length, nullCount !== 0, count) : 0;
    for (const [index, { offset, length }] of wanted ? own.entries() : []) {
      if (length > 0 && (index > 0 || nullCount !== 0)) body.buffers.push({ offset, length, slot: words.length });
      words.push(0, 0);
    }
    for (const child of type.children) add(child, wanted);
    if (wanted) end(slot);
  }

  if (!isCount(rows)) throw mismatch();
  checkBody(message);
  const slot = begin({ layout: 'struct', size: 0, children: [] }, rows, false, 0);
  for (const column of columns) {
    if (nodes[node]?.length !== rows) throw mismatch();
    add(column, isWanted(column));
  }
  end(slot);
  if (node < nodes.length || region < regions.length) throw mismatch();
  body.buffers.sort(byOffset);
  return body;
}
