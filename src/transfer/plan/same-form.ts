// Decides whether a value can stay binary between two servers. Binary COPY does not say what type a field is, so both
// must provably give its bytes the same meaning.

import type { SessionSettings } from '../catalog/session-settings.js';
import { serverTraits } from '../catalog/session-settings.js';
import type { ServerColumn, TargetColumn } from '../catalog/table.js';

// From here on, an OID may mean one type in this database and another in that.
const FIRST_LOCAL_OID = 10_000;

/**
 * Built-in types that the core cannot read, and whose bytes mean the same on any server. Left out
 * are money (its unit is a setting), the reg* types (OIDs), xml (it names an encoding), aclitem and
 * the like (no binary form), and whatever a later version adds.
 */
const STABLE =
  /^_?(inet|cidr|macaddr8?|bit|varbit|timetz|point|line|lseg|box|path|polygon|circle|tsvector|pg_lsn|(int4|int8|num|ts|tstz|date)(multi)?range)$/;

const isStable = (from: ServerColumn, to: TargetColumn) =>
  from.baseOid === to.baseOid && to.baseOid < FIRST_LOCAL_OID && STABLE.test(to.typeNames[1] ?? '');

/**
 * `ColumnType` is what lies under any domain, and for an enum, text. The target checks its own
 * constraints and labels, and minds an array's element OID only between built-in types.
 */
export function sameForm(
  sourceColumn: ServerColumn,
  targetColumn: TargetColumn,
  source: SessionSettings,
  target: SessionSettings,
): boolean {
  const from = sourceColumn.type;
  const to = targetColumn.type;
  if (!from.known || !to.known) {
    const sameLimit = targetColumn.modifier < 0 || targetColumn.modifier === sourceColumn.modifier;
    return isStable(sourceColumn, targetColumn) && sameLimit && source.server_encoding === target.server_encoding;
  }
  if (from.kind !== to.kind || !from.array !== !to.array) return false;
  if (to.modifier >= 0 && to.modifier !== from.modifier) return false;
  // Version 17 gave the extreme intervals a new meaning: infinity.
  if (to.kind === 'interval') return serverTraits(source).version >= 17 === serverTraits(target).version >= 17;
  // Text cuts a name that has grown too long, and binary refuses it.
  return to.kind !== 'name' || source.server_encoding === target.server_encoding;
}
