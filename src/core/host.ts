// The functions that the core imports, to look up time zones and month names in Intl. See wasm/spelling/host.h.
import { offsetOfName, zoneByNumber } from '../base/zones.js';

const UNKNOWN_OFFSET = -(2 ** 31);
const LANGUAGES = 'de de-AT fr es pt it nl sv da nb fi pl cs sk hr sl hu ro tr id ca el ru uk bg'.split(' ');

const since1970 = (seconds: number) => 1000 * seconds + Date.UTC(2000, 0);
const plainWord = (word: string) => word.toLowerCase().replace(/^de |^d’|\.$/g, '');

let months: Map<string, number> | undefined;

/** Month numbers by name. A name that means different months in two languages, as `listopada` does, maps to 0. */
function listMonths(): Map<string, number> {
  const found = new Map<string, number>();
  const styles = (['long', 'short'] as const).flatMap((month) => [{ month }, { month, day: 'numeric' as const }]);
  for (const language of LANGUAGES) {
    for (const style of styles) {
      const format = new Intl.DateTimeFormat(language, { ...style, timeZone: 'UTC' });
      for (let month = 1; month <= 12; month++) {
        const parts = format.formatToParts(Date.UTC(2000, month - 1));
        const name = plainWord(parts.find(({ type }) => type === 'month')?.value ?? '');
        found.set(name, (found.get(name) ?? month) === month ? month : 0);
      }
    }
  }
  return found;
}

export const hostFunctions = (textAt: (at: number, length: number) => string) => ({
  offset_in_zone: (zone: number, instant: number) => zoneByNumber(zone)?.offsetAt(since1970(instant)),
  offset_of_name: (at: number, length: number, zone: number, local: number) =>
    offsetOfName(textAt(at, length), since1970(local), zoneByNumber(zone)) ?? UNKNOWN_OFFSET,
  month_of_name(at: number, length: number) {
    months ??= listMonths();
    return months.get(plainWord(textAt(at, length))) ?? 0;
  },
});
