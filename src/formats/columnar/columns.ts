// Decides whether each column of Parquet or Arrow is read as text or in PostgreSQL's binary form. Binary is used
// wherever it gives the same rows and the same errors as text would. A binary batch may have some columns of text.
import { type CoreType, FREE_TEXT, type Kind } from '../../core/kinds.js';
import type { Destination } from '../../schema/matcher.js';
import { type ColumnType, isNumberKind, isTextKind, isVectorKind, parseTypeName } from '../../schema/types.js';
import type { Hints } from '../format.js';
import { elementType, type Node, retyped, TEXT, typeNameOf, type ValueType } from './nodes.js';

/** As wasm/formats/assembler.h has them. */
export const FORMS = ['binary', 'text', 'json', 'jsonb'] as const;

export interface Column<Own = unknown> {
  node: Node<Own>;
  to: Destination;
  /** The column's type in the file. */
  type: ColumnType;
  /** Whether a list of plain values becomes JSON, and not an array. */
  asJson: boolean;
  form: (typeof FORMS)[number];
  /** What the column's cells hold in a binary batch. It is set for all columns or for none. */
  holds?: 'text' | CoreType;
}

/** Joined into one JSON array, a list's texts could no longer tell JSON's null from NULL. */
function jsonElementsAsText<Own>(node: Node<Own>, { type }: Destination): Node<Own> {
  const [element] = node.shape === 'list' && type?.array && type.kind.startsWith('json') ? node.children : [];
  return element?.leaf?.type.kind === 'json' ? { ...node, children: [retyped(element, () => TEXT)] } : node;
}

export function columnFor<Own>(own: Node<Own>, to: Destination): Column<Own> {
  const node = jsonElementsAsText(own, to);
  const takesJson = !!to.type && (isVectorKind(to.type) || (to.type.kind.startsWith('json') && !to.type.array));
  // The assembler separates elements with commas. An array of box needs semicolons, which it gets by way of JSON.
  const asJson = (takesJson || to.type?.array?.delimiter === ';') && !node.leaf;
  return { node, asJson, to, type: parseTypeName(asJson ? 'jsonb' : typeNameOf(node)), form: 'text' };
}

/** The server applies a column's length, scale or precision to a binary form as it does to text. */
function hasSameForm({ type, to: { type: wanted = type } }: Column): boolean {
  const sameKind = wanted.kind === type.kind || (type.kind === 'text' && !type.array && /char/.test(wanted.kind));
  return wanted.known && sameKind && !wanted.array === !type.array && type.kind !== 'jsonb';
}

const WIDENING: readonly Kind[] = ['int2', 'int4', 'int8', 'numeric'];

/** The type that reads the stored value as `kind`, if parsing its text as `kind` would always give the same result. */
function widened(type: ValueType, kind: Kind, utc: boolean): ValueType | undefined {
  const rank = WIDENING.indexOf(type.kind);
  if (kind === type.kind || (rank >= 0 && rank < WIDENING.indexOf(kind))) return { ...type, kind };
  if (kind === 'timestamptz' && type.kind === 'timestamp' && utc) return { ...type, kind };
  const isSigned = type.kind.startsWith('int') && rank >= 0 && type.storage !== 'unsigned';
  return kind === 'float8' && isSigned ? { ...type, kind, storage: 'integer' } : undefined;
}

function inBinaryBatch<Own>(column: Column<Own>, { loading }: Hints): Column<Own> | undefined {
  const { node, type, to, asJson } = column;
  const wanted = to.type ?? type;
  const isFree = wanted.modifier < 0 || (wanted.kind === type.kind && wanted.modifier === type.modifier);
  // If the server refuses a value, the error can quote it only if it was sent as text.
  if (!wanted.known || loading?.serverChecks(to.name)) return undefined;
  if (!wanted.array && isTextKind(wanted) && wanted.kind !== 'name' && isFree) return { ...column, holds: FREE_TEXT };
  if (wanted.kind === 'json' || wanted.kind === 'jsonb') {
    const isText = !type.array && (type.kind === 'jsonb' || type.kind === 'text');
    return isText && !wanted.array ? { ...column, form: wanted.kind, holds: wanted } : undefined;
  }

  const own = asJson ? undefined : (node.leaf?.type ?? elementType(node));
  const wide = own && isFree && !wanted.array === !type.array && widened(own, wanted.kind, loading?.utc ?? true);
  if (wide) return { ...column, node: retyped(node, () => wide), form: 'binary', holds: wanted };
  // A binary batch has no text to give a server, so the core must be sure of whatever is printed here.
  const isSure = isTextKind(wanted) || (isNumberKind(wanted) && isNumberKind(type) && !type.array);
  return isSure && !wanted.array && loading?.coreReads(to.name) ? { ...column, holds: 'text' } : undefined;
}

export function withForms<Own>(columns: readonly Column<Own>[], hints: Hints): readonly Column<Own>[] {
  if (!hints.takesBinary) return columns;
  if (hints.loading && columns.every(hasSameForm))
    return columns.map((column) => ({ ...column, form: 'binary', holds: column.type }));
  const mixed = columns.flatMap((column) => inBinaryBatch(column, hints) ?? []);
  return mixed.length === columns.length && mixed.some(({ form }) => form !== 'text') ? mixed : columns;
}
