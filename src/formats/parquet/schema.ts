// From a Parquet schema to PostgreSQL's types, and to the nodes of wasm/formats/parquet.h.
//
//   optional group tags (LIST) {            one list node, and one value node: text[]
//     repeated group list { optional binary element (STRING) }
//   }
//
// A list of plain values is an array. Lists of lists may be ragged, as no array may, so they are
// jsonb, with structs and maps.
import type { FileMetaData, SchemaElement } from 'hyparquet';
import { CopyError, quoted } from '../../base/error.js';
import type { Kind } from '../../core/kinds.js';
import { unsupported } from '../../input/refusals.js';
import { type DurationUnit, durationUnits } from './durations.js';
import { damagedParquet, isCount } from './footer.js';

const MAX_DEPTH = 100;
const MAX_PRECISION = 1000;

export const SHAPES = ['value', 'list', 'map', 'struct'] as const;
export const STORAGES = ['plainly', 'unsigned', 'big endian', 'MILLIS', 'MICROS', 'NANOS', 'SECONDS'] as const;

export interface ValueType {
  /** As SQL spells it. */
  name: string;
  kind: Kind;
  storage?: (typeof STORAGES)[number];
  scale?: number;
}

export interface Leaf {
  type: ValueType;
  /** Of a value, as wasm/formats/parquet_pages.h has it. */
  size: number;
  /** Its place among the columns of each row group. */
  chunk: number;
  physical: SchemaElement['type'];
}

export interface Node {
  shape: (typeof SHAPES)[number];
  name: string;
  /** The definition level from which it is not NULL. */
  defined: number;
  /** The level that goes on with a list or map. For a value, the greatest. */
  repetition: number;
  children: Node[];
  leaf?: Leaf;
  /** A VARIANT, whose own encoding we do not read. */
  variant?: boolean;
}

interface Tree {
  element: SchemaElement;
  children: Tree[];
  chunk: number;
  duration: DurationUnit | undefined;
}

const SIZES = { BOOLEAN: 0, INT32: 4, INT64: 8, INT96: 12, FLOAT: 4, DOUBLE: 8, BYTE_ARRAY: -1 };
const plain = (name: string, kind: Kind): ValueType => ({ name, kind });
const BYTEA = plain('bytea', 'bytea');
export const TEXT = plain('text', 'text');

function decimalType({ type, name, logical_type: logical, ...older }: SchemaElement): ValueType {
  const { precision, scale = 0 } = logical?.type === 'DECIMAL' ? logical : older;
  if (!isCount(scale) || scale > MAX_PRECISION) throw damagedParquet(`the decimal ${quoted(name)} has no valid scale`);
  const bounded = isCount(precision) && precision >= Math.max(scale, 1) && precision <= MAX_PRECISION;
  const storage = type === 'INT32' || type === 'INT64' ? 'plainly' : 'big endian';
  return { name: bounded ? `numeric(${precision},${scale})` : 'numeric', kind: 'numeric', storage, scale };
}

/** The smallest of PostgreSQL's, which all have a sign, that holds every value. */
function integerType({ type, logical_type: logical, converted_type: older }: SchemaElement): ValueType {
  const [, unsigned, width] = /^(U?)INT_(\d+)$/.exec(older ?? '') ?? [];
  const signed = logical?.type === 'INTEGER' ? logical.isSigned : !unsigned;
  if (type === 'INT64')
    return signed ? plain('bigint', 'int8') : { name: 'numeric(20,0)', kind: 'numeric', storage: 'unsigned' };
  const bits = (logical?.type === 'INTEGER' ? logical.bitWidth : Number(width ?? 32)) + (signed ? 0 : 1);
  if (bits > 32) return { name: 'bigint', kind: 'int8', storage: 'unsigned' };
  return bits > 16 ? plain('integer', 'int4') : plain('smallint', 'int2');
}

function valueType(element: SchemaElement): ValueType {
  const { type, logical_type: logical, converted_type: older } = element;
  const meaning = logical?.type ?? older ?? '';
  const storage = logical && 'unit' in logical ? logical.unit : meaning.endsWith('MILLIS') ? 'MILLIS' : 'MICROS';
  if (meaning === 'DECIMAL') return decimalType(element);
  if (meaning.startsWith('TIMESTAMP')) {
    const kind = logical?.type === 'TIMESTAMP' && !logical.isAdjustedToUTC ? 'timestamp' : 'timestamptz';
    return { name: kind, kind, storage };
  }
  if (meaning.startsWith('TIME')) return { name: 'time', kind: 'time', storage };
  if (meaning === 'DATE') return plain('date', 'date');
  if (meaning === 'UUID') return plain('uuid', 'uuid');
  if (meaning === 'JSON') return plain('jsonb', 'json');
  if (older === 'INTERVAL') return plain('interval', 'interval');
  // A column of the type NULL has no values, whatever they would be stored as.
  if (['STRING', 'UTF8', 'ENUM', 'NULL'].includes(meaning)) return TEXT;
  if (meaning === 'FLOAT16' || type === 'FLOAT') return plain('real', 'float4');
  if (type === 'DOUBLE') return plain('double precision', 'float8');
  if (type === 'BOOLEAN') return plain('boolean', 'bool');
  if (type === 'INT96') return plain('timestamp', 'timestamp');
  return type === 'INT32' || type === 'INT64' ? integerType(element) : BYTEA;
}

function leafOf({ element, chunk, duration }: Tree): Leaf {
  const { type, type_length: length, name } = element;
  const size = type === 'FIXED_LEN_BYTE_ARRAY' ? (isCount(length) && length) || undefined : type && SIZES[type];
  if (size === undefined) throw damagedParquet(`the column ${quoted(name)} has no valid type`);
  const own = valueType(element);
  const isDuration = duration && own.kind === 'int8' && type === 'INT64';
  return {
    type: isDuration ? { ...plain('interval', 'interval'), storage: duration } : own,
    size,
    chunk,
    physical: type,
  };
}

function readTree(footer: FileMetaData): Tree {
  const [elements, durations] = [footer.schema, durationUnits(footer)];
  let [at, chunks] = [0, 0];
  function next(depth: number): Tree {
    const element = elements[at++];
    if (typeof element?.name !== 'string') throw damagedParquet('its schema ends too soon');
    if (depth > MAX_DEPTH) {
      const message = `the Parquet file's schema nests deeper than the limit of ${MAX_DEPTH} levels`;
      throw new CopyError(message, { code: '54001' });
    }
    const tree: Tree = { element, children: [], chunk: chunks, duration: durations[chunks] };
    while (tree.children.length < (element.num_children ?? 0)) tree.children.push(next(depth + 1));
    if (depth > 0 && tree.children.length === 0) chunks++;
    return tree;
  }
  const root = next(0);
  if (at < elements.length) throw damagedParquet('its schema has columns that belong nowhere');
  return root;
}

/** A node that is there whenever its levels are, whatever its own repetition. */
function contentOf(tree: Tree, defined: number, repetition: number): Node {
  const { element, children } = tree;
  const own = { name: element.name, defined, repetition };
  const [inner] = children;
  if (!inner) return { ...own, shape: 'value', children: [], leaf: leafOf(tree) };

  const meaning = element.logical_type?.type ?? element.converted_type ?? '';
  const repeats = children.length === 1 && inner.element.repetition_type === 'REPEATED';
  if (!repeats || (meaning !== 'LIST' && !meaning.startsWith('MAP'))) {
    const members = children.map((child) => nodeOf(child, defined, repetition));
    return { ...own, shape: 'struct', children: members, variant: meaning === 'VARIANT' };
  }

  const entry = contentOf(inner, defined + 1, repetition + 1);
  const list = { ...own, repetition: repetition + 1 };
  const [first] = entry.children;
  // Older writers have no group around a list's element, and are known by these names or by the group's shape.
  const older = meaning === 'LIST' && ['array', `${element.name}_tuple`].includes(inner.element.name);
  const wraps = inner.children.length === 1 && inner.children[0]?.element.repetition_type !== 'REPEATED' && !older;
  if (wraps && first) return { ...list, shape: 'list', children: [first] };
  // JSON's keys are strings, so a map with structs for keys is a list of its entries.
  const isMap = meaning !== 'LIST' && entry.shape === 'struct' && entry.children.length === 2 && first?.leaf;
  return isMap ? { ...list, shape: 'map', children: entry.children } : { ...list, shape: 'list', children: [entry] };
}

function nodeOf(tree: Tree, defined: number, repetition: number): Node {
  const { name, repetition_type: repeats } = tree.element;
  if (repeats !== 'REPEATED') return contentOf(tree, defined + (repeats === 'REQUIRED' ? 0 : 1), repetition);
  const children = [contentOf(tree, defined + 1, repetition + 1)];
  return { shape: 'list', name, defined, repetition: repetition + 1, children };
}

/** One node for each of the file's columns. */
export const readSchema = (footer: FileMetaData): Node[] => readTree(footer).children.map((tree) => nodeOf(tree, 0, 0));

/** The node and all below it, each before its children. */
export const flatten = (node: Node): Node[] => [node, ...node.children.flatMap(flatten)];

/** The type of the elements, for a list that becomes an array. */
export function elementType({ shape, children: [element] }: Node): ValueType | undefined {
  return shape === 'list' && element?.leaf?.type.kind !== 'json' ? element?.leaf?.type : undefined;
}

export function typeNameOf(node: Node): string {
  const element = elementType(node);
  return node.leaf?.type.name ?? (element ? `${element.name}[]` : 'jsonb');
}

export function refuseVariants(column: Node): void {
  if (!flatten(column).some(({ variant }) => variant)) return;
  const hint = 'Leave it out in columns, or have it written as JSON text.';
  throw unsupported(`the Parquet column ${quoted(column.name)} is a VARIANT, which cannot be read`, hint);
}
