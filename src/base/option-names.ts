// Catches misspelt options. If they were ignored, { truncate: true, dryrun: true } would really empty the table. So a
// near miss is an error. Any other key is allowed, since programs share one object among several calls.
import { invalidOption, quoted } from './error.js';
import { editDistance } from './similarity.js';
import type { Warnings } from './warnings.js';

/** Lists an options type's keys. The compiler checks that none is missing. */
export const optionNames = <Options>(all: Record<keyof Options, 1>): readonly string[] => Object.keys(all);

/** Each is one letter from an option, and far likelier the caller's own label. */
const COMMON_KEYS = ['name', 'type', 'port', 'quota'];

const normalize = (name: string) => name.toLowerCase().replace(/[-_ ]/g, '');

function isNearMiss(key: string, name: string): boolean {
  const allowed = name.length >= 10 ? 2 : name.length >= 4 ? 1 : 0;
  return (
    Math.abs(normalize(key).length - normalize(name).length) <= allowed &&
    editDistance(normalize(key), normalize(name)) <= allowed
  );
}

export const nearestName = (key: string, known: readonly string[]): string | undefined =>
  known.find((name) => isNearMiss(key, name));

/** `home` names the parent option, where `options` is nested in one. */
export function checkOptionNames(options: unknown, known: readonly string[], home = '', warnings?: Warnings): void {
  for (const [key, value] of Object.entries(typeof options === 'object' ? (options ?? {}) : {})) {
    if (value === undefined || known.includes(key)) continue;
    const inFull = (name: string) => quoted(home ? `${home}.${name}` : name);
    const meant = COMMON_KEYS.includes(key) ? undefined : nearestName(key, known);
    if (meant) throw invalidOption(`there is no option ${inFull(key)}. The nearest is ${inFull(meant)}`);
    warnings?.add('UNKNOWN_OPTION', `there is no option ${inFull(key)}, so it was ignored`);
  }
}
