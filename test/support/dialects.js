// Random dialects and data, and the same dialects as the server's COPY options.
import fc from 'fast-check';

export const sqlText = (text) => `E'${text.replace(/['\\]/g, '$&$&')}'`;

export function copyOptions(dialect) {
  const options = [`FORMAT ${dialect.format}`];
  for (const name of ['delimiter', 'null', 'quote', 'escape', 'encoding']) {
    if (dialect[name] !== undefined) options.push(`${name} ${sqlText(dialect[name])}`);
  }
  if (dialect.header) options.push(`HEADER ${dialect.header}`);
  for (const [name, sql] of Object.entries({
    forceQuote: 'FORCE_QUOTE',
    forceNull: 'FORCE_NULL',
    forceNotNull: 'FORCE_NOT_NULL',
  })) {
    if (dialect[name]?.length) options.push(`${sql} (${dialect[name]})`);
  }
  return `(${options.join(', ')})`;
}

const maybe = (...choices) => fc.constantFrom(undefined, undefined, ...choices);

/** Some are ones that the server refuses. */
export function dialects(names, direction) {
  const some = fc.oneof(fc.constant(undefined), fc.subarray(names));
  const common = {
    delimiter: maybe(',', ';', '|', '\t', ' ', 'X', '-', '\x01'),
    null: maybe('', 'NULL', '\\N', 'é', 'a', 'a b', '-1'),
    header: direction === 'read' ? maybe(true, 'match') : maybe(true),
  };
  const forcing = direction === 'read' ? { forceNull: some, forceNotNull: some } : { forceQuote: some };
  return fc.oneof(
    fc.record({ format: fc.constant('text'), ...common }),
    fc.record({
      format: fc.constant('csv'),
      ...common,
      quote: maybe("'", '|', '\\'),
      escape: maybe('\\', '"', "'", ','),
      ...forcing,
    }),
  );
}

const AWKWARD = [...'aN.xX01 ,;|"\'\\\t\n\r\b\f\v\x01\x7fé東😀\ufeff', 'NULL', '\\N', '\\.', '\r\n', '""', '-1'];
// Long enough to carry the next mark over the edge of a vector or a block.
const filler = fc.integer({ min: 10, max: 70 }).map((length) => 'z'.repeat(length));

export const awkwardText = fc
  .array(fc.oneof({ arbitrary: fc.constantFrom(...AWKWARD), weight: 6 }, filler), { maxLength: 6 })
  .map((parts) => parts.join(''));

export const tables = (width) =>
  fc.array(fc.array(fc.option(awkwardText), { minLength: width, maxLength: width }), { maxLength: 5 });

const DAMAGE = [...AWKWARD, '\\x41', '\\xc3\\xa9', '\\xff', '\\101', '\\0', '\\400', '\\.\n', '\n\\.\n', '\0'].map(
  (text) => Buffer.from(text),
);
const BAD_BYTES = [[0xff], [0xc3], [0x80], [0xed, 0xa0, 0x80], [0xc0, 0xaf], [0xf4, 0x90, 0x80, 0x80]].map((bytes) =>
  Buffer.from(bytes),
);

/** A function that cuts and splices a few places of some bytes. */
export const damages = fc
  .array(fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom(Buffer.alloc(0), ...DAMAGE, ...BAD_BYTES)), { maxLength: 3 })
  .map(
    (edits) => (bytes) =>
      edits.reduce((all, [place, removed, added]) => {
        const at = place % (all.length + 1);
        return Buffer.concat([all.subarray(0, at), added, all.subarray(at + removed)]);
      }, Buffer.from(bytes)),
  );
