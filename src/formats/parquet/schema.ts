// Maps a Parquet schema to PostgreSQL's types, and to the nodes of wasm/formats/assembler.h.
//
//   optional group tags (LIST) {            one list node, and one value node: text[]
//     repeated group list { optional binary element (STRING) }
//   }
import type { FileMetaData, SchemaElement } from 'hyparquet';
import { quoted } from '../../base/error.js';
import {
  BYTEA,
  decimalType,
  integerType,
  isCount,
  JSON_TEXT,
  type Leaf,
  limitDepth,
  MAX_PRECISION,
  type Node,
  plain,
  TEXT,
  type ValueType,
} from '../columnar/nodes.js';
import type { RangeIndex } from '../columnar/pandas.js';
import { arrowTimeTypes } from './arrow-types.js';
import { damagedParquet } from './footer.js';

export interface Levels {
  /** The definition level from which it is not NULL. */
  defined: number;
  /** The repetition level that continues a list or map. For a value, its maximum repetition level. */
  repetition: number;
  /** For a value: its place among the columns of each row group. */
  chunk?: number;
  physical?: SchemaElement['type'];
  /** For a column that no row group has. */
  range?: RangeIndex;
}

export type ParquetNode = Node<Levels>;

interface Tree {
  element: SchemaElement;
  children: Tree[];
  chunk: number;
  arrowType: ValueType | undefined;
}

const SIZES = { BOOLEAN: 0, INT32: 4, INT64: 8, INT96: 12, FLOAT: 4, DOUBLE: 8, BYTE_ARRAY: -1 };

function decimalOf({ type, name, logical_type: logical, ...older }: SchemaElement): ValueType {
  const { precision, scale = 0 } = logical?.type === 'DECIMAL' ? logical : older;
  if (!isCount(scale) || scale > MAX_PRECISION) throw damagedParquet(`the decimal ${quoted(name)} has no valid scale`);
  const storage = type === 'INT32' || type === 'INT64' ? 'plainly' : 'big endian';
  return { ...decimalType(precision, scale), storage };
}

function integerOf({ type, logical_type: logical, converted_type: older }: SchemaElement): ValueType {
  const [, unsigned, width] = /^(U?)INT_(\d+)$/.exec(older ?? '') ?? [];
  const signed = logical?.type === 'INTEGER' ? logical.isSigned : !unsigned;
  const bits = logical?.type === 'INTEGER' ? logical.bitWidth : Number(width ?? 32);
  return integerType(type === 'INT64' ? 64 : Math.min(bits, 32), signed);
}

function valueType(element: SchemaElement): ValueType {
  const { type, logical_type: logical, converted_type: older } = element;
  const meaning = logical?.type ?? older ?? '';
  const storage = logical && 'unit' in logical ? logical.unit : meaning.endsWith('MILLIS') ? 'MILLIS' : 'MICROS';
  if (meaning === 'DECIMAL') return decimalOf(element);
  if (meaning.startsWith('TIMESTAMP')) {
    const kind = logical?.type === 'TIMESTAMP' && !logical.isAdjustedToUTC ? 'timestamp' : 'timestamptz';
    return { name: kind, kind, storage };
  }
  if (meaning.startsWith('TIME')) return { name: 'time', kind: 'time', storage };
  if (meaning === 'DATE') return plain('date');
  if (meaning === 'UUID') return plain('uuid');
  if (meaning === 'JSON') return JSON_TEXT;
  if (older === 'INTERVAL') return plain('interval');
  // A column of the type NULL has no values, whatever they would be stored as.
  if (['STRING', 'UTF8', 'ENUM', 'NULL'].includes(meaning)) return TEXT;
  if (meaning === 'FLOAT16' || type === 'FLOAT') return plain('real', 'float4');
  if (type === 'DOUBLE') return plain('double precision', 'float8');
  if (type === 'BOOLEAN') return plain('boolean', 'bool');
  if (type === 'INT96') return plain('timestamptz');
  return type === 'INT32' || type === 'INT64' ? integerOf(element) : BYTEA;
}

function leafOf({ element, arrowType }: Tree): Leaf {
  const { type, type_length: length, name } = element;
  const size = type === 'FIXED_LEN_BYTE_ARRAY' ? (isCount(length) && length) || undefined : type && SIZES[type];
  if (size === undefined) throw damagedParquet(`the column ${quoted(name)} has no valid type`);
  const own = valueType(element);
  if (arrowType?.zone) return { type: { ...own, zone: arrowType.zone }, size };
  // INT96 is an instant, unless Arrow wrote it from a time with no zone.
  if (type === 'INT96' && arrowType?.kind === 'timestamp') return { type: plain('timestamp'), size };
  const isDuration = arrowType?.kind === 'interval' && own.kind === 'int8' && type === 'INT64';
  return { type: isDuration ? arrowType : own, size };
}

function readTree(elements: readonly SchemaElement[], arrowTypes: readonly (ValueType | undefined)[]): Tree {
  let at = 0;
  let chunks = 0;
  function next(depth: number): Tree {
    const element = elements[at++];
    if (typeof element?.name !== 'string') throw damagedParquet('its schema ends too soon');
    limitDepth(depth, 'Parquet');
    const tree: Tree = { element, children: [], chunk: chunks, arrowType: arrowTypes[chunks] };
    while (tree.children.length < (element.num_children ?? 0)) tree.children.push(next(depth + 1));
    if (depth > 0 && tree.children.length === 0) chunks++;
    return tree;
  }
  const root = next(0);
  if (at < elements.length) throw damagedParquet('its schema has columns that belong nowhere');
  return root;
}

/** The node for an element's content. The element's own repetition must already be counted in the two levels. */
function contentOf(tree: Tree, defined: number, repetition: number): ParquetNode {
  const { element, children } = tree;
  const { name, type: physical } = element;
  const own = { defined, repetition };
  const [inner] = children;
  if (!inner)
    return { name, shape: 'value', children: [], leaf: leafOf(tree), own: { ...own, chunk: tree.chunk, physical } };

  const meaning = element.logical_type?.type ?? element.converted_type ?? '';
  const repeats = children.length === 1 && inner.element.repetition_type === 'REPEATED';
  if (!repeats || (meaning !== 'LIST' && !meaning.startsWith('MAP'))) {
    const members = children.map((child) => nodeOf(child, defined, repetition));
    return {
      name,
      own,
      shape: 'struct',
      children: members,
      unreadable: meaning === 'VARIANT' ? 'a VARIANT' : undefined,
    };
  }

  const entry = contentOf(inner, defined + 1, repetition + 1);
  const list = { name, own: { defined, repetition: repetition + 1 } };
  const [first] = entry.children;
  // Older writers have no group around a list's element, and are known by these names or by the group's shape.
  const older = meaning === 'LIST' && ['array', `${element.name}_tuple`].includes(inner.element.name);
  const wraps = inner.children.length === 1 && inner.children[0]?.element.repetition_type !== 'REPEATED' && !older;
  if (wraps && first) return { ...list, shape: 'list', children: [first] };
  // JSON's keys are strings, so a map with structs for keys is a list of its entries.
  const isMap = meaning !== 'LIST' && entry.shape === 'struct' && entry.children.length === 2 && first?.leaf;
  return isMap ? { ...list, shape: 'map', children: entry.children } : { ...list, shape: 'list', children: [entry] };
}

function nodeOf(tree: Tree, defined: number, repetition: number): ParquetNode {
  const { name, repetition_type: repeats } = tree.element;
  if (repeats !== 'REPEATED') return contentOf(tree, defined + (repeats === 'REQUIRED' ? 0 : 1), repetition);
  const children = [contentOf(tree, defined + 1, repetition + 1)];
  return { shape: 'list', name, own: { defined, repetition: repetition + 1 }, children };
}

/** One node for each of the file's columns. */
export const readSchema = async (footer: FileMetaData): Promise<ParquetNode[]> =>
  readTree(footer.schema, await arrowTimeTypes(footer)).children.map((tree) => nodeOf(tree, 0, 0));
