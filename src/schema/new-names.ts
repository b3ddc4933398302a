// Names a new column after a name in the source. Matching uses the same rule, so that a file always loads again
// into the table that was created from it.
//
//   id, id, xmin, "Cost Total $"     as they are:  id, id_2, xmin_2, "Cost Total $"
//                                    snake_case:   id, id_2, xmin_2, cost_total
import { encodeText } from '../base/bytes.js';

export const MAX_NAME_BYTES = 63;

const SYSTEM_COLUMNS = ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'];

export const snakeCase = (name: string): string =>
  name
    .slice(0, 4 * MAX_NAME_BYTES)
    .normalize('NFKC')
    .replace(/(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, ' ')
    .toLowerCase()
    .replace(/['’]/g, '')
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, '_')
    .replace(/^_|_$/g, '');

/** Shortens the name so that it fits with its suffix. The server would silently truncate it. */
function fitName(name: string, suffix: string): string {
  const characters = [...name.slice(0, MAX_NAME_BYTES + 1)];
  while (encodeText(characters.join('') + suffix).length > MAX_NAME_BYTES) characters.pop();
  return characters.join('') + suffix;
}

/** Returns a function that makes each of `wanted` unique. A changed name never takes one that is itself in `wanted`. */
export function namer(wanted: readonly (string | null | undefined)[], existing: readonly string[] = []) {
  const taken = new Set([...SYSTEM_COLUMNS, ...existing]);
  const spelled = new Set(wanted);
  const lastNumbers = new Map<string, number>();
  return (name: string): string => {
    const stem = fitName(name || 'column', '');
    let chosen = stem;
    let number = lastNumbers.get(stem) ?? 1;
    while (taken.has(chosen) || (chosen !== name && spelled.has(chosen))) chosen = fitName(name, `_${++number}`);
    lastNumbers.set(stem, number);
    taken.add(chosen);
    return chosen;
  };
}

/** In each style: the columns that `create` would make of these names. */
export const createdNames = (names: readonly string[]): string[][] =>
  [names, names.map(snakeCase)].map((wanted) => wanted.map(namer(wanted)));
