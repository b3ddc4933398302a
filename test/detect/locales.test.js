// Prints random values as Intl does in many locales, and imports them. Each is stored right, or is refused.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { importFile } from '../../src/index.ts';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();
const SEED = Number(process.env.SEED ?? 14);
const FILES = Number(process.env.FILES ?? 250);

const LOCALES =
  `en-US en-GB en-IN en-CA en-ZA en-AU de-DE de-CH de-AT fr-FR fr-CA fr-CH es-ES es-MX es-CO it-IT pt-BR pt-PT nl-NL
  sv-SE da-DK nb-NO fi-FI is-IS pl-PL cs-CZ sk-SK hu-HU ro-RO hr-HR sr-RS bg-BG ru-RU uk-UA el-GR tr-TR lt-LT lv-LV et-EE
  he-IL ar-EG ar-MA fa-IR hi-IN bn-BD th-TH vi-VN id-ID ms-MY ja-JP ko-KR zh-CN zh-TW zh-HK`.split(/\s+/);
const ZONES = [
  'UTC',
  'Europe/Berlin',
  'America/New_York',
  'America/Los_Angeles',
  'America/Sao_Paulo',
  'Asia/Kolkata',
  'Asia/Shanghai',
  'Asia/Kathmandu',
  'Australia/Sydney',
  'Europe/Dublin',
];

const some = (value) =>
  fc.oneof(fc.array(value, { minLength: 1, maxLength: 2 }), fc.array(value, { minLength: 12, maxLength: 20 }));
const instants = some(fc.noBias(fc.integer({ min: 400e6, max: 2e9 })).map((seconds) => new Date(1000 * seconds)));
const locales = fc.constantFrom(...LOCALES);
const dayStyles = fc.constantFrom(
  { year: 'numeric', month: 'numeric', day: 'numeric' },
  { year: 'numeric', month: '2-digit', day: '2-digit' },
  { year: '2-digit', month: 'numeric', day: 'numeric' },
  { year: 'numeric', month: 'short', day: 'numeric' },
  { year: 'numeric', month: 'long', day: 'numeric', weekday: 'short' },
);
const clockStyles = fc
  .record({ hour12: fc.constantFrom(undefined, undefined, false) })
  .map((style) => ({ ...style, hour: 'numeric', minute: '2-digit', second: '2-digit' }));

function moments(type, styles, stored) {
  return fc.tuple(locales, styles, instants).map(([locale, style, values]) => {
    const { format } = new Intl.DateTimeFormat(locale, { timeZone: 'UTC', calendar: 'gregory', ...style });
    return { locale, type, texts: values.map(format), wanted: values.map((value) => stored(value.toISOString())) };
  });
}

const merged = (...styles) => fc.tuple(...styles).map((parts) => Object.assign({}, ...parts));
const zoneStyles = fc.record({
  timeZone: fc.constantFrom(...ZONES),
  timeZoneName: fc.constantFrom('short', 'shortOffset', 'longOffset', 'long'),
});

const numberStyles = fc.oneof(
  fc.record({ useGrouping: fc.boolean(), signDisplay: fc.constantFrom('auto', 'always') }),
  fc.record({
    style: fc.constant('currency'),
    currency: fc.constantFrom('USD', 'EUR', 'GBP', 'INR', 'BRL', 'TRY', 'PLN', 'CHF', 'SEK', 'RUB', 'CNY'),
    currencyDisplay: fc.constantFrom('symbol', 'code', 'narrowSymbol'),
    currencySign: fc.constantFrom('standard', 'accounting'),
  }),
);
const numbers = fc
  .tuple(
    locales,
    numberStyles,
    fc.constantFrom(0, 1, 2, 3),
    some(fc.tuple(fc.noBias(fc.integer({ min: -999999999, max: 999999999 })), fc.nat(7))),
  )
  .map(([locale, style, decimals, drawn]) => {
    const values = drawn.map(([digits, cut]) => (Math.trunc(digits / 10 ** cut) || 1) / 10 ** decimals);
    const { format } = new Intl.NumberFormat(locale, {
      ...style,
      minimumFractionDigits: decimals,
      maximumFractionDigits: decimals,
    });
    return {
      locale,
      type: 'numeric',
      texts: values.map(format),
      wanted: values.map((value) => value.toFixed(decimals)),
    };
  });

test.each([
  ['dates', moments('date', dayStyles, (iso) => iso.slice(0, 10))],
  ['times', moments('time', clockStyles, (iso) => iso.slice(11, 19))],
  [
    'instants',
    moments(
      'timestamptz',
      merged(dayStyles, clockStyles, zoneStyles),
      (iso) => `${iso.slice(0, 10)} ${iso.slice(11, 19)}+00`,
    ),
  ],
  ['numbers', numbers],
])('%s', async (_, files) => {
  const misread = [];
  let [all, right] = [0, 0];
  for (const [run, { locale, type, texts, wanted }] of fc.sample(files, { seed: SEED, numRuns: FILES }).entries()) {
    if (run === 0) await pg.sql(`SET TimeZone = 'UTC'; CREATE UNLOGGED TABLE t (id int, v ${type})`);
    // As that locale's spreadsheets save a file.
    const delimiter = (1.5).toLocaleString(locale).includes(',') ? ';' : ',';
    const file = new Blob([`id${delimiter}v\n`, ...texts.map((text, id) => `${id}${delimiter}"${text}"\n`)]);
    const options = { onError: 'reject', wire: run % 2 ? 'text' : 'auto' };
    await importFile(pg.db, 't', file, options).catch((error) => expect(error.code).toBe('AMBIGUOUS_FILE'));
    all += texts.length;
    for (const [id, stored] of await pg.rows('DELETE FROM t RETURNING id, v')) {
      if (stored === wanted[id]) right++;
      else misread.push(`${locale}: ${texts[id]} became ${stored}, not ${wanted[id]}`);
    }
  }
  expect(misread).toEqual([]);
  // Refusing everything would pass too. The names of months and zones in other languages are refused.
  expect(right / all).toBeGreaterThan(0.3);
});
