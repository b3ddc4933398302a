// Finds the session settings under which the core would read or print a value differently from the server.

import type { ColumnType } from '../../schema/types.js';
import type { SessionSettings } from '../catalog/session-settings.js';
import { isUtc } from '../catalog/session-settings.js';

/** The setting under which the server would read this type's text otherwise than the core does. */
export function readingDiffersBy(type: ColumnType, settings: SessionSettings): string | undefined {
  if (type.array && settings.array_nulls === 'off') return 'array_nulls';
  if (type.kind === 'interval' && settings.IntervalStyle === 'sql_standard') return 'IntervalStyle';
  // In a zone such as GMT-8, version 18 reads the word GMT after a time as that zone.
  const renamesUtc = /(^|[^/a-z])(utc|gmt|z)(?![a-z])/i.test(settings.TimeZone) && !isUtc(settings);
  if (type.kind === 'timestamptz' && renamesUtc) return 'TimeZone';
  // In another server encoding, a length limit counts different bytes or characters than the core does.
  const measured =
    type.kind === 'name' || (settings.server_encoding === 'SQL_ASCII' && /char/.test(type.kind) && type.modifier >= 0);
  return measured && settings.server_encoding !== 'UTF8' ? 'server_encoding' : undefined;
}

/** The setting under which the server would print this type otherwise than the core does. */
export function printingDiffersBy({ kind }: ColumnType, settings: SessionSettings): string | undefined {
  if ((kind === 'date' || kind.startsWith('timestamp')) && !settings.DateStyle.startsWith('ISO')) return 'DateStyle';
  if (kind === 'timestamptz' && !isUtc(settings)) return 'TimeZone';
  if (kind === 'interval' && settings.IntervalStyle !== 'postgres') return 'IntervalStyle';
  if (kind.startsWith('float') && Number(settings.extra_float_digits) < 1) return 'extra_float_digits';
  if (kind === 'bytea' && settings.bytea_output !== 'hex') return 'bytea_output';
  return undefined;
}
