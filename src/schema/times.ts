// What `zone` and `firstYear` mean for one column, and the questions that arise without them.
import { quoted } from '../base/error.js';
import type { Fault } from '../core/faults.js';
import { KINDS } from '../core/kinds.js';
import type { Spelling, TimeRules } from '../core/spelling.js';
import type { Question } from './question.js';
import type { ColumnType } from './types.js';

export interface TimeOptions {
  zone?: string | undefined;
  firstYear?: number | undefined;
  sessionZone?: string | undefined;
}

const KEPT: Record<string, TimeRules['kept']> = {
  date: 'day',
  time: 'clock',
  timestamp: 'clock',
  timestamptz: 'instant',
};
const BOUNDS: Record<string, string> = { date: 'date', ts: 'timestamp', tstz: 'timestamptz' };

/** The kind of the type's values, or of its elements or bounds. A described table has only its types' names. */
function innerKind({ kind, name, sendable }: ColumnType): string {
  if (sendable?.kind === 'range') return KINDS[sendable.modifier] as string;
  return BOUNDS[/^(date|ts|tstz)(multi)?range(\[\])*$/i.exec(name)?.[1]?.toLowerCase() ?? ''] ?? kind;
}

/** With no `firstYear`, two digits may mean a year up to so far ahead. */
const YEARS_AHEAD = 20;
const lastSureYear = () => new Date().getFullYear() + YEARS_AHEAD;

/**
 * A spelling that applies only the time zone rules, for text in the server's own forms, such as that of JavaScript
 * rows.
 */
export function onlyZones(type: ColumnType | undefined): Spelling | undefined {
  if (!type || !KEPT[innerKind(type)]) return undefined;
  const kind = type.array || !KEPT[type.kind] ? 'other' : type.kind === 'time' ? 'time' : 'date';
  return { kind, hasOwnNull: true, times: { onlyZones: true } };
}

export function withTimeRules(
  spelling: Spelling | undefined,
  type: ColumnType | undefined,
  { zone, firstYear, sessionZone }: TimeOptions,
): Spelling | undefined {
  const kind = type ? innerKind(type) : '';
  if (!spelling || (spelling.kind !== 'date' && !KEPT[kind])) return spelling;
  const zones = type && zone !== 'as-written' && { kept: KEPT[kind], zone: zone ?? spelling.times?.zone };
  const years = { firstYear, lastSureYear: lastSureYear() };
  return { ...spelling, times: { ...spelling.times, ...zones, ...years, sessionZone, ofClocks: kind === 'time' } };
}

/** The question to ask about the value, if setting `zone` or `firstYear` would resolve the fault. */
export function timeQuestion(fault: Fault | undefined, example: string): Question | undefined {
  if (fault === 'OPEN_CENTURY') {
    const reason = `${quoted(example)} has a year of two digits, which may be in this century or the last`;
    return { option: 'firstYear', choices: [new Date().getFullYear() - 99, 1970], example, reason };
  }
  const what = fault && ZONE_AMBIGUITIES[fault];
  if (!what) return undefined;
  const local = fault === 'OPEN_SEASON' ? [] : [new Intl.DateTimeFormat().resolvedOptions().timeZone];
  const own = fault === 'OPEN_ZONE_NAME' ? [] : [...local, 'UTC'];
  return { option: 'zone', choices: [...new Set(own), 'as-written'], example, reason: `${quoted(example)} ${what}` };
}

export const ZONE_AMBIGUITIES: Partial<Record<Fault, string>> = {
  OFFSET_LOST: 'has an offset from UTC, which the column cannot keep',
  OPEN_DAY: 'is an instant in UTC that is not midnight, so its day depends on the zone',
  OPEN_ZONE_NAME: "has a zone's abbreviation with several meanings, or none that is known",
  OPEN_SEASON: 'has no date to show whether summer time applies',
};

export const SET_ZONE = "set zone to the one that is meant, such as 'Europe/Berlin', or to 'as-written'";
