/**
 * `unit_price`, `Unit Price` and `UNIT-PRICE` all give `unitPrice`, and `HTTPStatus` gives `httpStatus`.
 * Leading underscores stay, so that `_id` and `id` remain two keys. So does a name with no letter or digit.
 */
export function toCamelCase(name: string): string {
  const [first, ...rest] = (name.match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).map((word) =>
    word === word.toUpperCase() ? word.toLowerCase() : word,
  );
  if (first === undefined) return name;
  const start = first.replace(/^\p{Lu}(\p{Lu}(?!\p{Ll}))*/u, (capitals) => capitals.toLowerCase());
  const others = rest.map((word) => word.replace(/^./u, (letter) => letter.toUpperCase()));
  return [/^_*/.exec(name)?.[0], start, ...others].join('');
}
