// Finds the column that each of a file's headings means, and the choice that an unknown value means.
import { nameFinder } from '../schema/names.js';
import type { Column } from './destination.js';

/** A label outranks an alias, and an alias a column's own name, which people do not see. */
export function spellingsOf(columns: readonly Column[]): Map<string, string> {
  return new Map([
    ...columns.map(({ name }) => [name, name] as const),
    ...columns.flatMap(({ name, aliases = [] }) => aliases.map((alias) => [alias, name] as const)),
    ...columns.map(({ name, label }) => [label, name] as const),
  ]);
}

export function matchByName(names: readonly string[], columns: readonly Column[]): (string | null)[] {
  const spellings = spellingsOf(columns);
  const findExactly = nameFinder([...spellings.keys()]);
  // Two spellings of one column may look alike, and would cancel out in a single finder.
  const finders = columns.map(({ name }) => {
    const own = [...spellings].flatMap(([spelling, column]) => (column === name ? [nameFinder([spelling])] : []));
    return { name, matches: (text: string) => own.some((find) => find(text) !== undefined) };
  });
  const found = names.map((text) => {
    const [only, second] = finders.filter(({ matches }) => matches(text));
    return (second ? spellings.get(findExactly(text) ?? '') : only?.name) ?? null;
  });
  // Of several headings for one column, its label or its name wins over an alias, and then the first.
  const winners = columns.map(({ name, label }) => {
    const candidates = [...found.keys()].filter((index) => found[index] === name);
    const spelledAs = (spelling: string) =>
      candidates.find((index) => nameFinder([spelling])(names[index] ?? '') !== undefined);
    return candidates.length > 1 ? (spelledAs(label) ?? spelledAs(name) ?? candidates[0]) : candidates[0];
  });
  return found.map((column, index) => (winners.includes(index) ? column : null));
}

/** Signs are kept, since "A+" is not "A-". */
const folded = (text: string) =>
  text
    .trim()
    .toLowerCase()
    .replace(/(?<=\S)[\s_-]+(?=\S)/g, ' ');

/** The one choice that differs from the value only in case and spacing. */
export function likelyChoice(value: string, choices: readonly string[] = []): string | undefined {
  const [only, second] = choices.filter((choice) => folded(choice) === folded(value));
  return second === undefined ? only : undefined;
}
