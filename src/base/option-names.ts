// A misspelt option is ignored, so { truncate: true, dryrun: true } would really empty the table. A near miss
// is therefore an error. Any other key is let pass, since programs share one object among several calls.
import { invalidOption, quoted } from './error.js';
import { editDistance } from './similarity.js';
import type { Warnings } from './warnings.js';

/** The compiler sees to it that the list is whole. */
export const optionNames = <Options>(all: Record<keyof Options, 1>): readonly string[] => Object.keys(all);

/** Each is one letter from an option, and far likelier the caller's own label. */
const COMMON_KEYS = ['name', 'type', 'port', 'quota'];

const bare = (name: string) => name.toLowerCase().replace(/[-_ ]/g, '');

function isNearMiss(key: string, name: string): boolean {
  const allowed = name.length >= 10 ? 2 : name.length >= 4 ? 1 : 0;
  return Math.abs(bare(key).length - bare(name).length) <= allowed && editDistance(bare(key), bare(name)) <= allowed;
}

export const nearestName = (key: string, known: readonly string[]): string | undefined =>
  known.find((name) => isNearMiss(key, name));

/** `home` is the option that holds these, if any. */
export function checkOptionNames(options: unknown, known: readonly string[], home = '', warnings?: Warnings): void {
  for (const [key, value] of Object.entries(typeof options === 'object' ? (options ?? {}) : {})) {
    if (value === undefined || known.includes(key)) continue;
    const inFull = (name: string) => quoted(home ? `${home}.${name}` : name);
    const meant = COMMON_KEYS.includes(key) ? undefined : nearestName(key, known);
    if (meant) throw invalidOption(`there is no option ${inFull(key)}. The nearest is ${inFull(meant)}`);
    warnings?.add('UNKNOWN_OPTION', `there is no option ${inFull(key)}, so it was ignored`);
  }
}
