// Maps an Arrow schema to PostgreSQL's types, and to the layouts of wasm/formats/arrow.h.
//
// A node says what a value means, and an `ArrayType` how it is stored. Dictionary encoding and run-end encoding wrap
// another array, and have no node of their own.
import type { DataType, Field } from '@uwdata/flechette/src/decode/schema.js';
import { quoted } from '../../base/error.js';
import { unsupported } from '../../input/file-errors.js';
import {
  BYTEA,
  decimalType,
  flatten,
  integerType,
  isCount,
  JSON_TEXT,
  type Leaf,
  limitDepth,
  type Node,
  plain,
  TEXT,
  type ValueType,
} from '../columnar/nodes.js';
import { damagedArrow, readSchemaMessage, type Schema } from './metadata.js';

/** By their numbers in Arrow's Schema.fbs. */
const TYPES = [
  ...['none', 'null', 'int', 'float', 'binary', 'utf8', 'bool', 'decimal', 'date', 'time', 'timestamp', 'interval'],
  ...['list', 'struct', 'union', 'fixed binary', 'fixed list', 'map', 'duration', 'large binary', 'large utf8'],
  ...['large list', 'runs', 'binary views', 'utf8 views', 'list views', 'large list views'],
] as const;

const UNITS = ['SECONDS', 'MILLIS', 'MICROS', 'NANOS'] as const;

/** In the module's order, each with the count of its buffers. Views have more, and the module reads no union. */
export const LAYOUTS = {
  fixed: 2,
  bytes: 3,
  bits: 2,
  views: 2,
  list: 2,
  'list views': 3,
  'fixed list': 1,
  struct: 1,
  null: 0,
  indexes: 2,
  'unsigned indexes': 2,
  runs: 0,
  'sparse union': 1,
  'dense union': 2,
};

export interface ArrayType {
  layout: keyof typeof LAYOUTS;
  size: number;
  children: ArrayType[];
  /** Set for an array of indexes into a dictionary. */
  dictionary?: Dictionary;
}

export interface Dictionary {
  /** Its position among the schema's dictionaries. */
  index: number;
  values: ArrayType;
}

/** A node's `own` is the outermost array that stores its values. */
export type ArrowNode = Node<ArrayType>;

/** Extension types whose stored values would be misread as plain ones. */
const UNREADABLE_EXTENSIONS = new Map([
  ['pandas.period', 'a pandas period'],
  ['arrow.parquet.variant', 'a VARIANT'],
]);

const timed = (name: string, { unit = 0 }: DataType): ValueType => ({
  ...plain(name),
  storage: UNITS[unit] ?? 'MICROS',
});

/** For the types whose values all have one size. */
function fixedLeaf(type: DataType, extension: string | undefined): Leaf | undefined {
  const { bitWidth = 0, signed = true, precision = 0, scale = 0, unit = 0, stride = 0 } = type;
  switch (TYPES[type.typeId]) {
    case 'int':
      if (extension === 'arrow.bool8' && bitWidth === 8) return { type: plain('boolean', 'bool'), size: 1 };
      return { type: integerType(bitWidth, signed), size: bitWidth / 8 };
    case 'float':
      return {
        type: precision < 2 ? plain('real', 'float4') : plain('double precision', 'float8'),
        size: 2 << precision,
      };
    case 'decimal':
      return { type: decimalType(precision, scale), size: bitWidth / 8 };
    case 'date':
      return { type: plain('date'), size: 4 << unit };
    case 'time':
      return { type: timed('time', type), size: bitWidth / 8 };
    case 'timestamp':
      if (!type.timezone) return { type: timed('timestamp', type), size: 8 };
      return { type: { ...timed('timestamptz', type), zone: type.timezone }, size: 8 };
    case 'duration':
      return { type: timed('interval', type), size: 8 };
    case 'interval':
      return { type: { ...plain('interval'), storage: 'days and millis' }, size: 4 << unit };
    case 'fixed binary':
      return { type: extension === 'arrow.uuid' && stride === 16 ? plain('uuid') : BYTEA, size: stride };
    default:
      return undefined;
  }
}

class SchemaReader {
  readonly dictionaries = new Map<number, Dictionary>();

  node(field: Field | undefined, depth: number): ArrowNode {
    limitDepth(depth, 'Arrow');
    if (!field) throw damagedArrow('its schema has a list of nothing');
    const extension = field.metadata?.get('ARROW:extension:name');
    const node = this.#content(field.name ?? '', field.type, extension, depth);
    return { ...node, unreadable: node.unreadable ?? UNREADABLE_EXTENSIONS.get(extension ?? '') };
  }

  #indexes({ id = 0, indices }: DataType, values: ArrayType): ArrayType {
    const dictionary = this.dictionaries.get(id) ?? { index: this.dictionaries.size, values };
    // The module relies on each dictionary having one type. The check also keeps a dictionary from containing itself.
    if (!isSame(dictionary.values, values)) throw damagedArrow('its schema gives one dictionary two types');
    this.dictionaries.set(id, dictionary);
    const layout = indices?.signed ? 'indexes' : 'unsigned indexes';
    return { layout, size: (indices?.bitWidth ?? 32) / 8, children: [], dictionary };
  }

  #content(name: string, type: DataType, extension: string | undefined, depth: number): ArrowNode {
    if (type.dictionary) {
      const node = this.#content(name, type.dictionary, extension, depth);
      return { ...node, own: this.#indexes(type, node.own) };
    }
    const kind = TYPES[type.typeId] ?? 'none';
    if (!isCount(type.stride ?? 0)) throw damagedArrow(`the column ${quoted(name)} has no valid size`);
    const children = Array.from(type.children ?? [], (child) => this.node(child, depth + 1));
    const array = (layout: ArrayType['layout'], size = 0) => ({
      layout,
      size,
      children: children.map(({ own }) => own),
    });
    const value = (leaf: Leaf, own: ArrayType): ArrowNode => ({ shape: 'value', name, children: [], leaf, own });
    const offsetBytes = kind.startsWith('large') ? 8 : 4;
    const [first, second] = children;

    const fixed = fixedLeaf(type, extension);
    if (fixed) return value(fixed, array('fixed', fixed.size));
    if (/utf8|binary/.test(kind)) {
      const text = extension === 'arrow.json' ? JSON_TEXT : TEXT;
      const own = kind.endsWith('views') ? array('views') : array('bytes', offsetBytes);
      return value({ type: kind.includes('utf8') ? text : BYTEA, size: -1 }, own);
    }
    if (kind === 'bool') return value({ type: plain('boolean', 'bool'), size: 0 }, array('bits'));
    if (kind === 'null') return value({ type: TEXT, size: -1 }, array('null'));
    if (kind === 'struct') return { shape: 'struct', name, children, own: array('struct') };
    if (kind === 'union') {
      const own = array(type.mode ? 'dense union' : 'sparse union');
      return { shape: 'struct', name, children, own, unreadable: 'a union' };
    }
    if (kind === 'runs' && second && first?.own.layout === 'fixed') return { ...second, name, own: array('runs') };
    if (kind === 'runs' || !first) throw damagedArrow(`the column ${quoted(name)} has no valid type`);

    const own =
      kind === 'fixed list'
        ? array(kind, type.stride)
        : array(kind.endsWith('views') ? 'list views' : 'list', offsetBytes);
    // JSON's keys are strings, so a map with structs for keys is a list of its entries.
    const isMap =
      kind === 'map' && first.own.layout === 'struct' && first.children.length === 2 && first.children[0]?.leaf;
    return isMap ? { shape: 'map', name, children: first.children, own } : { shape: 'list', name, children, own };
  }
}

const isSame = (one: ArrayType, other: ArrayType | undefined): boolean =>
  one.layout === other?.layout &&
  one.size === other.size &&
  one.dictionary === other.dictionary &&
  one.children.length === other.children.length &&
  one.children.every((child, at) => isSame(child, other.children[at]));

export interface ArrowSchema {
  /** One for each column. */
  nodes: ArrowNode[];
  /** By id. */
  dictionaries: ReadonlyMap<number, Dictionary>;
}

function readFields(fields: readonly Field[]): ArrowSchema {
  const reader = new SchemaReader();
  return { nodes: fields.map((field) => reader.node(field, 1)), dictionaries: reader.dictionaries };
}

export function readSchema({ endianness, fields }: Schema): ArrowSchema {
  if (!endianness) return readFields(fields);
  throw unsupported(
    'the Arrow file is big-endian, which cannot be read',
    'Have it written as little-endian, or as Parquet.',
  );
}

/** The types of the plain values in a schema's message, at any depth, in order. */
export const leafTypes = (message: Uint8Array): ValueType[] =>
  readFields(readSchemaMessage(message).fields)
    .nodes.flatMap(flatten)
    .flatMap(({ leaf }) => (leaf ? leaf.type : []));
