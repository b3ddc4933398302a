// How each column travels. Nothing in binary COPY says what type a field is, so a value stays binary
// only where both ends provably give its bytes one meaning. The rest is printed by the source.
//
// A binary COPY can carry such text too, as a cell of type text, and so one odd column need not
// slow the others. There are three routes, from the fastest down:
//   passed   no cell needs reading, so any type with a stable binary form may stay binary
//   mixed    the core reads the text cells. If it is unsure of one, it must print the binary cells
//   text     the source prints everything, and the rows load as a file's would

import type { CoreType } from '../../core/kinds.js';
import { type ColumnType, isTextKind } from '../../schema/types.js';
import { readingDiffersBy, type SessionSettings, serverTraits } from '../catalog/session-settings.js';
import { mustNotSplit, type Table, type TableColumn } from '../catalog/table.js';
import type { SelectedColumn } from '../export/selection.js';
import { storedType } from '../export/session.js';
import type { ImportOptions } from '../import/options.js';
import { isTransformed } from '../import/transform.js';

export interface ColumnPair {
  from: SelectedColumn;
  to: TableColumn;
}

export interface Route {
  name: 'passed' | 'mixed' | 'text';
  /** For each pair, what its cell holds: text, or the binary form of this type. */
  cells: ('text' | CoreType)[];
}

export interface Ends {
  source: SessionSettings;
  target: SessionSettings;
  table: Table;
  options: ImportOptions;
  /** The columns of `set`. */
  constants: readonly TableColumn[];
  /** Whether the source's statement can be made to print single columns, and to leave others out. */
  canPrint: boolean;
}

// From here on, an OID may mean one type in this database and another in that.
const FIRST_LOCAL_OID = 10_000;

/**
 * Built-in types that the core cannot read, and whose bytes mean the same on any server. Left out
 * are money (its unit is a setting), the reg* types (OIDs), xml (it names an encoding), aclitem and
 * the like (no binary form), and whatever a later version adds.
 */
const STABLE =
  /^_?(inet|cidr|macaddr8?|bit|varbit|timetz|point|line|lseg|box|path|polygon|circle|tsvector|pg_lsn|(int4|int8|num|ts|tstz|date)(multi)?range)$/;

const isStable = ({ from, to }: ColumnPair) =>
  from.baseOid === to.baseOid && to.baseOid < FIRST_LOCAL_OID && STABLE.test(to.typeNames[1] ?? '');

/** Its binary form is its text. */
export const isSentAsText = (type: ColumnType): boolean =>
  type.known && !type.array && (isTextKind(type) || type.kind === 'json');

/**
 * `ColumnType` is what lies under any domain, and for an enum, text. The target checks its own
 * constraints and labels, and minds an array's element OID only between built-in types.
 */
function sameForm(pair: ColumnPair, { source, target }: Ends): boolean {
  const [from, to] = [pair.from.type, pair.to.type];
  if (!from.known || !to.known) {
    const sameLimit = pair.to.modifier < 0 || pair.to.modifier === pair.from.modifier;
    return isStable(pair) && sameLimit && source.server_encoding === target.server_encoding;
  }
  if (from.kind !== to.kind || !from.array !== !to.array) return false;
  if (to.modifier >= 0 && to.modifier !== from.modifier) return false;
  // Version 17 gave the extreme intervals a new meaning: infinity.
  if (to.kind === 'interval') return serverTraits(source).version >= 17 === serverTraits(target).version >= 17;
  // Text cuts a name that has grown too long, and binary refuses it.
  return to.kind !== 'name' || source.server_encoding === target.server_encoding;
}

/** An INSERT takes each column as an array of a known type, and arrays do not nest. */
const fitsInsert = ({ type }: TableColumn) => type.known && !type.array;

export function chooseRoute(pairs: readonly ColumnPair[], ends: Ends): Route {
  const { options, table, target, constants } = ends;
  const inserts = !!options.onConflict || table.rowSecurity;
  const text: Route = { name: 'text', cells: pairs.map(() => 'text') };
  if (options.wire === 'text') return text;

  // A reject shows its values, so the core must be able to print them.
  const mayPass = ({ to }: ColumnPair) => (inserts ? fitsInsert(to) : to.type.known || options.onError !== 'reject');
  const passes = (pair: ColumnPair) => !isTransformed(options, pair.to.name) && mayPass(pair) && sameForm(pair, ends);
  const cells = pairs.map((pair) => (passes(pair) ? storedType(pair.from.type) : 'text'));
  const printed = pairs.filter((_, index) => cells[index] === 'text');
  if (printed.length === pairs.length) return text;
  if (!ends.canPrint && !printed.every(({ from }) => isSentAsText(from.type))) return text;

  const needsNoReading = ({ to: { type } }: ColumnPair) =>
    (inserts && (type.array || !type.known)) ||
    (type.known && !type.array && isTextKind(type) && !readingDiffersBy(type, target));
  const hasBinaryForm = (column: TableColumn) => (inserts ? fitsInsert(column) : column.type.known);
  if (printed.every(needsNoReading) && constants.every(hasBinaryForm)) return { name: 'passed', cells };

  const readable = ({ type }: TableColumn) => type.known && !readingDiffersBy(type, target);
  const mixes = !inserts && !mustNotSplit(table) && [...pairs.map(({ to }) => to), ...constants].every(readable);
  return mixes ? { name: 'mixed', cells } : text;
}
