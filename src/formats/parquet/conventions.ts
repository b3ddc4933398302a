// Corrects the types of columns that Spark or pandas wrote. Both store some types as bare numbers, and say what those
// mean only in the footer's metadata.
import type { FileMetaData } from 'hyparquet';
import { isRecord, parsedMetadata } from '../columnar/metadata.js';
import { flatten, limitDepth, plain, retyped, type ValueType } from '../columnar/nodes.js';
import type { PandasFrame } from '../columnar/pandas.js';
import { metadataAt } from './footer.js';
import type { ParquetNode } from './schema.js';

const INTERVAL: ValueType = { ...plain('interval'), storage: 'MICROS' };

/** The names of the plain types in one of Spark's, at any depth, in order. */
function sparkLeaves(type: unknown, depth = 0): string[] {
  if (!isRecord(type)) return typeof type === 'string' ? [type] : [];
  limitDepth(depth, 'Parquet');
  const members = [type.fields].flat().map((field) => isRecord(field) && field.type);
  const parts = [...members, type.elementType, type.keyType, type.valueType, type.sqlType];
  return parts.flatMap((part) => sparkLeaves(part, depth + 1));
}

export function asSparkMeans(nodes: ParquetNode[], footer: FileMetaData): ParquetNode[] {
  const spark = (key: string) => metadataAt(footer, `org.apache.spark.${key}`);
  const schema = spark('sql.parquet.row.metadata');
  const version = spark('version') ?? '';
  const marks = [spark('legacyDateTime'), spark('legacyINT96')].map((mark) => mark !== undefined);
  if (!schema && !version && !marks.includes(true)) return nodes;
  // Older versions had only the legacy calendar, and no mark for it.
  const isBefore = (other: string) => version.localeCompare(other, 'en', { numeric: true }) < 0;
  const legacy = marks[0] || isBefore('3.0');
  const legacyInt96 = marks[1] || isBefore('3.1');
  const fields = [parsedMetadata(schema).fields].flat().filter(isRecord);
  const types = new Map(fields.map(({ name, type }) => [name, type]));

  function meant(type: ValueType, { physical }: ParquetNode['own'], name = ''): ValueType {
    // Microseconds in 64 bits, or months in 32.
    if (name.startsWith('interval ') && /^int[48]$/.test(type.kind)) return INTERVAL;
    const own = physical === 'INT96' ? plain('timestamptz') : type;
    const isLegacy = physical === 'INT96' ? legacyInt96 : legacy && /^(date|timestamptz)$/.test(type.kind);
    return isLegacy ? { ...own, convention: 'legacy calendar' } : own;
  }
  function convert(node: ParquetNode, names: string[]): ParquetNode {
    if (node.leaf) return retyped(node, (type) => meant(type, node.own, names.pop()));
    return { ...node, children: node.children.map((child) => convert(child, names)) };
  }
  return nodes.map((node) => {
    const names = sparkLeaves(types.get(node.name));
    const fits = names.length === flatten(node).filter(({ leaf }) => leaf).length;
    if (fits || !names.some((name) => name.startsWith('interval'))) return convert(node, fits ? names.reverse() : []);
    return { ...node, unreadable: "not as Spark's schema says" };
  });
}

export function asPandasMeans(node: ParquetNode, { types }: PandasFrame): ParquetNode {
  const described = types.get(node.name);
  if (!described || !node.leaf) return node;
  if (described.includes(' period[')) return { ...node, unreadable: 'a pandas period' };
  return retyped(node, (stored) => {
    // fastparquet stores a duration as a time of day.
    const isDuration = stored.kind === 'time' && described.includes('timedelta');
    const isNaive = node.own.physical === 'INT96' && described.startsWith('datetime ');
    const type = { ...stored, ...(isDuration && plain('interval')), ...(isNaive && plain('timestamp')) };
    // In a column that cannot hold NULL, NaT and NaN are left as they were in memory.
    const marksMissing = node.own.defined === 0 && /^(timestamp|interval|float)/.test(type.kind);
    return marksMissing ? { ...type, convention: 'NumPy missing' } : type;
  });
}
