// Describes a column of Parquet or Arrow as a tree of nodes, for wasm/formats/assembler.h, and gives its type in
// PostgreSQL.
//
// A list of plain values becomes an array. Structs and maps become jsonb. So do lists of lists, since they may be
// ragged and an array may not.
import { CopyError } from '../../base/error.js';
import type { Kind } from '../../core/kinds.js';

const MAX_DEPTH = 100;
export const MAX_PRECISION = 1000;

export const SHAPES = ['value', 'list', 'map', 'struct'] as const;
export const STORAGES = [
  'plainly',
  'unsigned',
  'big endian',
  'MILLIS',
  'MICROS',
  'NANOS',
  'SECONDS',
  'integer',
  'days and millis',
] as const;

export const CONVENTIONS = [undefined, 'NumPy missing', 'legacy calendar'] as const;

export interface ValueType {
  /** As SQL spells it. */
  name: string;
  kind: Kind;
  storage?: (typeof STORAGES)[number];
  scale?: number;
  convention?: (typeof CONVENTIONS)[number];
  /** For instants: the zone that the file shows them in. */
  zone?: string | undefined;
}

export interface Leaf {
  type: ValueType;
  /** The stored size of one value, as wasm/formats/stored_values.h defines it. */
  size: number;
}

/** `own` holds the format's own details: Parquet's levels, or Arrow's layout. */
export interface Node<Own = unknown> {
  shape: (typeof SHAPES)[number];
  name: string;
  children: Node<Own>[];
  leaf?: Leaf;
  /** Set for what we do not read, such as "a VARIANT". */
  unreadable?: string | undefined;
  own: Own;
  /** Set when structs are flattened: the file's top-level column, and the member indexes that lead to this node. */
  within?: { top: Own; indexes: readonly number[] };
}

export const plain = (name: string, kind: Kind = name as Kind): ValueType => ({ name, kind });
export const TEXT = plain('text');
export const BYTEA = plain('bytea');
export const JSON_TEXT = plain('jsonb', 'json');

export const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;

/** The smallest PostgreSQL type that holds every value. All are signed, so an unsigned value needs one more bit. */
export function integerType(bits: number, signed: boolean): ValueType {
  const needed = signed ? bits : bits + 1;
  const storage = signed ? 'plainly' : 'unsigned';
  if (needed > 64) return { name: 'numeric(20,0)', kind: 'numeric', storage };
  if (needed > 32) return { name: 'bigint', kind: 'int8', storage };
  return needed > 16 ? { name: 'integer', kind: 'int4', storage } : { name: 'smallint', kind: 'int2', storage };
}

/** A scale below 0 stands for zeros before the point. */
export function decimalType(precision: number | undefined, scale: number): ValueType {
  const digits = (precision ?? 0) - Math.min(scale, 0);
  const fraction = Math.max(scale, 0);
  const bounded = isCount(precision) && precision >= Math.max(scale, 1) && digits <= MAX_PRECISION;
  return { name: bounded ? `numeric(${digits},${fraction})` : 'numeric', kind: 'numeric', scale };
}

export function limitDepth(depth: number, format: string): void {
  if (depth <= MAX_DEPTH) return;
  const message = `the ${format} file's schema nests deeper than the limit of ${MAX_DEPTH} levels`;
  throw new CopyError(message, { code: '54001' });
}

/** The node and all below it, each before its children. */
export const flatten = <Own>(node: Node<Own>): Node<Own>[] => [node, ...node.children.flatMap(flatten)];

/** The type of the elements, for a list that becomes an array. */
export function elementType({ shape, children: [element] }: Node): ValueType | undefined {
  return shape === 'list' && element?.leaf?.type.kind !== 'json' ? element?.leaf?.type : undefined;
}

export function typeNameOf(node: Node): string {
  const element = elementType(node);
  return node.leaf?.type.name ?? (element ? `${element.name}[]` : 'jsonb');
}

/** Changes the type of a plain value, or of an array's elements. Any other node stays as it is. */
export function retyped<Own>(node: Node<Own>, change: (type: ValueType) => ValueType): Node<Own> {
  if (node.leaf) return { ...node, leaf: { ...node.leaf, type: change(node.leaf.type) } };
  return elementType(node) ? { ...node, children: node.children.map((child) => retyped(child, change)) } : node;
}
