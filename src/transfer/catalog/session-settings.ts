// The settings that change how the server reads or prints a value.

import type { ServerTraits } from '../../core/plan.js';
import type { Driver } from '../../drivers/driver.js';

const NAMES = [
  'server_version_num',
  'server_encoding',
  'TimeZone',
  'DateStyle',
  'IntervalStyle',
  'extra_float_digits',
  'bytea_output',
  'array_nulls',
  'standard_conforming_strings',
] as const;

export type SessionSettings = Record<(typeof NAMES)[number], string>;

/** Asked each time, since the server reports only some of them, and a pooler may report none. */
export async function readSettings(driver: Driver): Promise<SessionSettings> {
  const { rows } = await driver.query(
    `SELECT ${NAMES.map((name) => `pg_catalog.current_setting('${name}', true)`).join(', ')}`,
  );
  return Object.fromEntries(NAMES.map((name, index) => [name, rows[0]?.[index] ?? ''])) as SessionSettings;
}

export const isUtc = ({ TimeZone }: SessionSettings) =>
  /^(etc\/)?(utc|uct|gmt[-+]?0?|universal|zulu|greenwich)$/i.test(TimeZone);

export function serverTraits(settings: SessionSettings): ServerTraits {
  return { version: Math.floor(Number(settings.server_version_num) / 10000), connected: true, utc: isUtc(settings) };
}
