// Makes a value that travels as text independent of the two sessions. A setting is changed only
// where a column needs it, since the target's defaults and triggers see the change too.

import { CopyError, quoted } from '../../base/error.js';
import type { Warnings } from '../../base/warnings.js';
import { type SessionSettings, serverTraits } from '../catalog/session-settings.js';
import type { ServerColumn, TargetColumn } from '../catalog/table.js';
import { inOrder } from '../transaction.js';
import type { Side } from './side.js';
import { typeParts, UNKNOWN_PART } from './type-parts.js';

export interface ColumnPair {
  from: ServerColumn;
  to: TargetColumn;
}

type Settings = Record<string, string>;

interface Session {
  side: Side;
  settings: SessionSettings;
}

interface TextColumn {
  name: string;
  from: string[];
  to: string[];
  /**
   * The target reads its text as a different type than the source printed, or the caller's `transform` sees the text.
   */
  changes: boolean;
  transformed: boolean;
}

const has = (parts: readonly string[], pattern: RegExp) => parts.some((part) => pattern.test(part));

const DATES = /^(date|timestamp|timestamptz)$/;

// Two locales with different names may well agree.
const MONEY_SQL = 'SELECT pg_catalog.concat(1.5::pg_catalog.money, (-1234567)::pg_catalog.money)';

/** No setting can be neutral here: lc_monetary also decides what the stored number means. */
async function checkMoney(columns: readonly TextColumn[], source: Side, target: Side): Promise<void> {
  const money = columns.filter(({ to }) => to.includes('money'));
  if (money.length === 0) return;
  const [theirs, ours] = (await inOrder([source.rows(MONEY_SQL), target.rows(MONEY_SQL)])).flat(2);
  const misread = money.find(({ from }) =>
    from.includes('money') ? theirs !== ours : has(from, /^(numeric|float\d)$/) && ours?.includes('1,5'),
  );
  if (!misread) return;
  throw new CopyError(`the target's lc_monetary would misread the amounts of column ${quoted(misread.name)}`, {
    code: 'UNSUPPORTED_SETTING',
    column: misread.name,
    hint: 'Give both sides the same lc_monetary, or select the amounts as numeric, into a numeric column.',
  });
}

function forPrinting(columns: readonly TextColumn[], { side, settings }: Session, warnings: Warnings): Settings {
  const prints = (pattern: RegExp) => columns.some(({ from }) => has(from, pattern) || from.includes(UNKNOWN_PART));
  const wanted: Settings = {};
  if (!settings.DateStyle.startsWith('ISO') && prints(DATES)) wanted.DateStyle = 'ISO';
  if (settings.IntervalStyle !== 'postgres' && prints(/^interval$/)) wanted.IntervalStyle = 'postgres';
  if (Number(settings.extra_float_digits) < 1 && prints(/^(float\d|point|line|lseg|box|path|polygon|circle)$/))
    wanted.extra_float_digits = '1';
  if (settings.bytea_output !== 'hex' && prints(/^bytea$/)) wanted.bytea_output = 'hex';
  // With no schema in the path, every name is printed with its own.
  if (columns.some(({ from }) => has(from, /^reg/))) wanted.search_path = 'pg_catalog';

  if (serverTraits(settings).utc || side.chose('TimeZone')) return wanted;
  const zoned = columns.filter(({ from, changes }) => changes && has(from, /^(timestamptz|\?)$/));
  if (zoned.length > 0) wanted.TimeZone = 'UTC';
  for (const { name } of zoned.filter(({ to }) => has(to, /^(date|time|timestamp)$/))) {
    const zones = `in UTC, not in the source session's ${settings.TimeZone}`;
    warnings.add(
      'SETTING_IGNORED',
      `${quoted(name)} got its times ${zones}: to choose, give TimeZone in sourceSettings`,
    );
  }
  return wanted;
}

function forReading(columns: readonly TextColumn[], { side, settings }: Session, warnings: Warnings): Settings {
  const wanted: Settings = {};
  if (settings.array_nulls === 'off' && columns.length > 0) wanted.array_nulls = 'on';
  if (columns.some(({ to }) => to.includes('xml'))) wanted.xmloption = 'content';

  // What a date, a time with its zone or an interval prints is read alike under any of these. A transform may
  // return any text.
  const choose = (setting: keyof SessionSettings, value: string, reads: RegExp, settles: RegExp) => {
    if (side.chose(setting)) return;
    const isOpen = ({ from, to, transformed }: TextColumn) => {
      const paired = !transformed && from.length === to.length;
      return to.some((part, at) => reads.test(part) && !(paired && settles.test(from[at] as string)));
    };
    for (const { name } of columns.filter(isOpen)) {
      wanted[setting] = value;
      const both = `${setting} ${value}, not the target session's ${settings[setting]}`;
      warnings.add('SETTING_IGNORED', `${quoted(name)} was read with ${both}: to choose, give ${setting} in settings`);
    }
  };
  if (!serverTraits(settings).utc) choose('TimeZone', 'UTC', /^time(stamp)?tz$/, /^time(stamp)?tz$/);
  if (!settings.DateStyle.endsWith('MDY')) choose('DateStyle', 'MDY', DATES, DATES);
  if (settings.IntervalStyle === 'sql_standard') choose('IntervalStyle', 'postgres', /^interval$/, /^interval$/);
  return wanted;
}

/** Changes the target's settings. Returns those under which the source must print the `pairs`. */
export async function neutralize(
  pairs: readonly (ColumnPair & { transformed: boolean })[],
  source: Session,
  target: Session,
  warnings: Warnings,
): Promise<Settings> {
  const [printed, read] = await inOrder([
    typeParts(
      source.side,
      pairs.map(({ from }) => from),
    ),
    typeParts(
      target.side,
      pairs.map(({ to }) => to),
    ),
  ]);
  const columns = pairs.map(({ to: { name }, transformed }, index): TextColumn => {
    const [from = [], to = []] = [printed[index], read[index]];
    return { name, from, to, transformed, changes: transformed || from.join() !== to.join() };
  });
  await checkMoney(columns, source.side, target.side);

  const wanted = forReading(columns, target, warnings);
  await target.side.set(wanted);
  // Setting DateStyle to a field order, such as MDY, keeps its output style.
  if (wanted.DateStyle) wanted.DateStyle = target.settings.DateStyle.replace(/\w+$/, wanted.DateStyle);
  Object.assign(target.settings, wanted);
  return forPrinting(columns, source, warnings);
}
