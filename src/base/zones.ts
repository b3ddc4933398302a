// Time zones, from the runtime's Intl. An instant is in milliseconds since 1970, and an offset in seconds east of UTC.
import { invalidOption } from './error.js';

export const DAY_MS = 86_400_000;
const MAX_KNOWN_DAYS = 100_000;

const OFFSET = /([-+\u2212])(\d\d):?(\d\d)?(?::(\d\d))?$/;

function parseOffset(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(text) ?? [];
  return (sign === '+' ? 1 : -1) * (3600 * Number(hours) + 60 * Number(minutes) + Number(seconds)) || 0;
}

/** What each abbreviation may mean, in hours. Those with several are also listed in wasm/spelling/datetime.c. */
// biome-ignore format: a table
const ABBREVIATIONS = new Map(Object.entries({
  IST: [5.5, 2, 1], CST: [-6, 8, -5], CDT: [-5, -4], BST: [1, 6, 11], AST: [-4, 3], ADT: [-3, 4], AMT: [-4, 4],
  GST: [4, -2], SST: [-11, 8], MST: [-7, 8], PST: [-8, 8, 5], WST: [8, 13], ECT: [-5, 1], ACT: [-5, 9.5],
  EST: [-5], EDT: [-4], MDT: [-6], PDT: [-7], AKST: [-9], AKDT: [-8], HST: [-10], NST: [-3.5], NDT: [-2.5], BRT: [-3],
  WET: [0], CET: [1], CEST: [2], MEZ: [1], MESZ: [2], EET: [2], EEST: [3], MSK: [3], WAT: [1], SAST: [2], EAT: [3],
  IDT: [3], PKT: [5], HKT: [8], SGT: [8], JST: [9], KST: [9], AWST: [8], ACST: [9.5], ACDT: [10.5], AEST: [10],
  AEDT: [11], NZST: [12], NZDT: [13], UCT: [0],
}));

export class Zone {
  readonly #format: Intl.DateTimeFormat | number;
  /** Caches the offset at the start of each day, since each call to Intl takes microseconds. */
  readonly #days = new Map<number, number>();
  #cachedInitials: string | undefined;

  constructor(readonly name: string) {
    // Arrow also has fixed offsets, which older runtimes do not take for zones.
    this.#format = /^[-+](0\d|1[0-5]):[0-5]\d$/.test(name)
      ? parseOffset(name)
      : new Intl.DateTimeFormat('en', { timeZone: name, timeZoneName: 'longOffset' });
  }

  #offsetFromIntl(instant: number): number {
    const format = this.#format;
    return typeof format === 'number' ? format : parseOffset(format.format(Math.max(-8e15, Math.min(instant, 8e15))));
  }

  #atStartOf(day: number): number {
    let offset = this.#days.get(day);
    if (offset !== undefined) return offset;
    if (this.#days.size >= MAX_KNOWN_DAYS) this.#days.clear();
    offset = this.#offsetFromIntl(day * DAY_MS);
    this.#days.set(day, offset);
    return offset;
  }

  offsetAt(instant: number): number {
    const day = Math.floor(instant / DAY_MS);
    const offset = this.#atStartOf(day);
    return offset === this.#atStartOf(day + 1) ? offset : this.#offsetFromIntl(instant);
  }

  /**
   * The offset of a local time. As in PostgreSQL, a time that a clock change skips gets the offset from before the
   * change, and a time that it repeats gets the offset from after.
   */
  offsetOfLocal(local: number): number {
    const after = this.offsetAt(local + DAY_MS);
    return this.offsetAt(local - 1000 * after) === after ? after : this.offsetAt(local - DAY_MS);
  }

  /**
   * Which of `offsets` the abbreviation means in this zone. Intl knows few abbreviations, so the zone must have that
   * offset, and a word of its English name must start with the abbreviation's first letter.
   */
  meaningOf(abbreviation: string, offsets: readonly number[], near: number): number | undefined {
    if (typeof this.#format === 'number') return offsets.find((offset) => offset === this.#format);
    const seasons = [0, -120, 120].map((days) => this.offsetAt(near + days * DAY_MS));
    const winter = Math.min(...seasons);
    const summer = Math.max(...seasons);
    const found = (abbreviation[1] === 'D' ? [summer] : [winter, summer]).find((offset) => offsets.includes(offset));
    return found !== undefined && this.#initials().includes(abbreviation[0] as string) ? found : undefined;
  }

  #initials(): string {
    if (this.#cachedInitials !== undefined) return this.#cachedInitials;
    const format = new Intl.DateTimeFormat('en', { timeZone: this.name, timeZoneName: 'long' });
    const names = [0, 6].map((month) => format.format(Date.UTC(2020, month, 15))).join();
    this.#cachedInitials = names
      .replace(/Taipei|Taiwan/g, 'China')
      .replace(/Standard|Summer|Daylight|Time|GMT|[^A-Z]/g, '');
    return this.#cachedInitials;
  }
}

const numbered: string[] = [];
const byName = new Map<string, Zone>();

/** `undefined` if the runtime has no such zone. */
export function findZone(name: string | undefined): Zone | undefined {
  if (!name) return undefined;
  const key = name.toLowerCase();
  try {
    if (!byName.has(key)) byName.set(key, new Zone(name));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return byName.get(key);
}

/** The core knows a zone by a number, from 1. The zone is not looked up yet, since the first use of Intl is slow. */
export function numberOfZone(name: string | undefined): number {
  const key = name?.toLowerCase();
  return key ? numbered.indexOf(key) + 1 || numbered.push(key) : 0;
}

export const zoneByNumber = (number: number): Zone | undefined => findZone(numbered[number - 1]);

/** The offset for a zone's name or abbreviation after a local time. Of several meanings, the one that `zone` uses. */
export function offsetOfName(name: string, local: number, zone: Zone | undefined): number | undefined {
  const abbreviation = name.toUpperCase();
  const offsets = ABBREVIATIONS.get(abbreviation)?.map((hours) => 3600 * hours);
  if (offsets?.length === 1) return offsets[0];
  // The tz database gives MST to one offset only, unlike PST, which it also gives to Manila.
  const usual = abbreviation === 'MST' ? offsets?.[0] : undefined;
  if (offsets) return zone?.meaningOf(abbreviation, offsets, local) ?? usual;
  return /[/\d]/.test(name) ? findZone(name)?.offsetOfLocal(local) : undefined;
}

export function checkZone(zone: unknown): void {
  // Intl also takes some abbreviations, and guesses what they mean.
  const isName = typeof zone === 'string' && (ABBREVIATIONS.get(zone.toUpperCase())?.length ?? 1) === 1;
  if (zone !== undefined && zone !== 'as-written' && !(isName && findZone(zone)))
    throw invalidOption("zone must be the name of a time zone, such as 'Europe/Berlin', or 'as-written'");
}
