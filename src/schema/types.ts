// PostgreSQL's types as the core knows them: their names, OIDs and modifiers.
import { CopyError, invalidOption, quoted } from '../base/error.js';
import { type CoreType, FREE_TEXT, type Kind } from '../core/kinds.js';

export interface ColumnType extends CoreType {
  /** As the caller or the catalog spells it. */
  name: string;
  /** Whether the core has kernels for it. If not, `kind` is text, and it has no binary form here. */
  known: boolean;
  /** For some types that are not known: how the core can still turn their usual text into what binary COPY takes. */
  sendable?: CoreType | undefined;
  /** The server would read NULL in an array as that word. */
  noNullElements?: boolean;
}

export const TEXT_TYPE: ColumnType = { ...FREE_TEXT, name: 'text', known: true };

export const MAX_VECTOR_LENGTH = 16000;
export const MAX_ARRAY_DIMENSIONS = 6;
/** That of wasm/types/json.c. */
export const MAX_JSON_DEPTH = 1000;

/** Each kind's OID, that of its array, and its other names, the first as format_type() has it. */
const BUILT_IN: { [Name in Kind]?: [number, number, ...string[]] } = {
  bool: [16, 1000, 'boolean'],
  bytea: [17, 1001],
  name: [19, 1003],
  int8: [20, 1016, 'bigint', 'bigserial', 'serial8'],
  int2: [21, 1005, 'smallint', 'smallserial', 'serial2'],
  int4: [23, 1007, 'integer', 'int', 'serial', 'serial4'],
  text: [25, 1009],
  oid: [26, 1028],
  json: [114, 199],
  float4: [700, 1021, 'real'],
  float8: [701, 1022, 'double precision', 'float'],
  bpchar: [1042, 1014, 'character', 'char'],
  varchar: [1043, 1015, 'character varying', 'char varying'],
  date: [1082, 1182],
  time: [1083, 1183, 'time without time zone'],
  timestamp: [1114, 1115, 'timestamp without time zone'],
  timestamptz: [1184, 1185, 'timestamp with time zone'],
  interval: [1186, 1187],
  numeric: [1700, 1231, 'decimal', 'dec'],
  uuid: [2950, 2951],
  jsonb: [3802, 3807],
  // pgvector's have other OIDs in each database, and the server then ignores the one in a binary array.
  vector: [0, 0],
  halfvec: [0, 0],
};

const ENTRIES = Object.entries(BUILT_IN) as [Kind, [number, number, ...string[]]][];

export const oidOf = (kind: Kind): number => BUILT_IN[kind]?.[0] ?? 0;

const arrayOf = (kind: Kind) => ({ delimiter: ',', elementOid: oidOf(kind) });

export function builtInType(oid: number, modifier: number): CoreType | undefined {
  const [kind, oids] = ENTRIES.find(([, [own, array]]) => own && (oid === own || oid === array)) ?? [];
  return kind && { kind, modifier, array: oid === oids?.[1] ? arrayOf(kind) : undefined };
}

/** The bit that each field has in an interval's modifier, from the largest field down. */
const INTERVAL_FIELDS = Object.entries({ year: 2, month: 1, day: 3, hour: 10, minute: 11, second: 12 });

function intervalModifier(fields: string, precision: number | undefined): number | undefined {
  if (!fields && precision === undefined) return -1;
  const [first, last = first] = fields
    .split(' to ')
    .map((name) => INTERVAL_FIELDS.findIndex(([field]) => field === name));
  const kept = INTERVAL_FIELDS.slice(first, (last as number) + 1);
  if (fields && (first === -1 || kept.length === 0)) return undefined;
  const range = fields ? kept.reduce((bits, [, bit]) => bits | (1 << bit), 0) : 0x7fff;
  return (range << 16) | (precision === undefined ? 0xffff : Math.min(precision, 6));
}

/** `undefined` if the type cannot have these arguments. */
function modifierOf(kind: Kind, base: string, [first, second, ...more]: number[]): number | undefined {
  if (more.length || (second !== undefined && kind !== 'numeric') || (first ?? 0) < 0) return undefined;
  if (kind === 'interval') return intervalModifier(base.slice('interval '.length), first);
  if (first === undefined) return kind === 'bpchar' && base !== 'bpchar' ? 5 : -1;
  if (kind === 'numeric') {
    const scale = second ?? 0;
    return first >= 1 && first <= 1000 && Math.abs(scale) <= 1000 ? ((first << 16) | (scale & 0x7ff)) + 4 : undefined;
  }
  if (kind === 'varchar' || kind === 'bpchar') return first >= 1 && first <= 10485760 ? first + 4 : undefined;
  if (isVectorKind({ kind })) return first >= 1 && first <= MAX_VECTOR_LENGTH ? first : undefined;
  if (kind.startsWith('time')) return Math.min(first, 6);
  return base === 'float' && first >= 1 && first <= 53 ? -1 : undefined;
}

/** Reads a type as SQL spells it. One that the core does not know is carried as text. */
export function parseTypeName(name: string): ColumnType {
  if (typeof name !== 'string' || !name.trim())
    throw invalidOption("each of types must be a type's name, such as 'int4'");
  const spelled = name
    .trim()
    .toLowerCase()
    .replace(/^pg_catalog\./, '');
  const scalar = spelled.replace(/(\s+array)?(\s*\[\d*\])*$/, '');
  const written = /\(([-\d\s,]*)\)/.exec(scalar);
  const numbers = written?.[1]?.split(',').map((number) => Number.parseInt(number, 10)) ?? [];
  const base = scalar
    .replace(written?.[0] ?? '', ' ')
    .replace(/\s+/g, ' ')
    .trim();
  const isArray = scalar !== spelled;

  let kind = ENTRIES.find(([own, names]) => own === base || names.includes(base))?.[0];
  if (base.startsWith('interval ')) kind = 'interval';
  if (base === 'float' && (numbers[0] ?? 53) <= 24) kind = 'float4';
  if (!kind) {
    const array = isArray ? { delimiter: base === 'box' ? ';' : ',', elementOid: 0 } : undefined;
    return { ...FREE_TEXT, array, name, known: false };
  }
  const modifier = numbers.some(Number.isNaN) ? undefined : modifierOf(kind, base, numbers);
  if (modifier === undefined) throw new CopyError(`${quoted(name)} is not a valid type`, { code: '22023' });
  return { kind, modifier, array: isArray ? arrayOf(kind) : undefined, name, known: true };
}

export function noBinaryForm(column: string, type: string, hint: string): CopyError {
  return new CopyError(`column ${quoted(column)} has the type ${type}, which cannot travel as binary`, {
    code: 'NO_BINARY_FORM',
    column,
    hint,
  });
}

export const isTextKind = ({ kind }: CoreType): boolean =>
  kind === 'text' || kind === 'varchar' || kind === 'bpchar' || kind === 'name';

export const isNumberKind = ({ kind }: CoreType): boolean =>
  kind === 'int4' || kind === 'int8' || kind === 'float8' || kind === 'numeric' || kind === 'int2' || kind === 'float4';

export const isVectorKind = ({ kind }: Pick<CoreType, 'kind'>): boolean => kind === 'vector' || kind === 'halfvec';
