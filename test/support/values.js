// For each type: text that the server should take, edges, and near misses.
import fc from 'fast-check';

const pad = (number, width) => String(number).padStart(width, '0');
const join = (...parts) =>
  fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((all) => all.join(''));
const one = (...choices) => fc.constantFrom(...choices);
const digits = (minLength, maxLength) =>
  fc.array(one(...'00123456789995'), { minLength, maxLength, size: 'max' }).map((all) => all.join(''));
const between = (min, max, width = 2) => fc.integer({ min, max }).map((number) => pad(number, width));
const sign = one('', '', '-', '+');

function integers(bits) {
  const edge = 2n ** BigInt(bits - 1);
  return fc.oneof(
    fc.bigInt(-edge - 2n, edge + 2n).map(String),
    one(edge - 1n, edge, -edge, -edge - 1n, edge * 10n).map(String),
    join(sign, digits(1, 22)),
    one(
      ' 7 ',
      '-0',
      '0x1F',
      '-0x8000',
      '0o17',
      '0b101',
      '1_000',
      '1__0',
      '_1',
      '1_',
      '0x_1',
      '0x',
      '1.0',
      '1e3',
      '',
      '-',
      '99999999999999999999x',
    ),
  );
}

const decimals = (exponents) =>
  fc.oneof(
    join(sign, digits(0, 8), one('.', '.', ''), digits(0, 8)),
    join(sign, digits(1, 30), '.', digits(0, 30)),
    join(sign, digits(1, 3), '.', digits(0, 20), one('e', 'E'), fc.integer({ min: -exponents, max: exponents })),
    one(
      'NaN',
      'nan',
      'Infinity',
      '-Infinity',
      'inf',
      '+inf',
      '-0',
      '0.000',
      '-0.0',
      ' 1.5 ',
      '1e',
      '.',
      '1_0',
      '0x10',
      '1e+',
      '-NaN',
      '1e 2',
      '0e999',
    ),
  );

const bitsAs = (View, bytes) =>
  fc.uint8Array({ minLength: bytes, maxLength: bytes }).map((raw) => new View(raw.buffer)[0]);

/** The exact decimal halfway between a double and the next, and a hair to either side. */
const halfways = fc
  .tuple(fc.bigInt(2n ** 52n, 2n ** 53n), fc.integer({ min: -1075, max: 60 }), one('', '1', `${'0'.repeat(800)}1`))
  .map(([mantissa, power, tail]) => {
    const odd = 2n * mantissa + 1n;
    return power >= 0 ? `${odd << BigInt(power)}.${tail}` : `${odd * 5n ** BigInt(-power)}.${tail}e${power}`;
  });

const FLOAT8_EDGES = [
  '1e23',
  '5e-324',
  '2.4703282292062327e-324',
  '2.4703282292062328e-324',
  '1.7976931348623157e308',
  '1.7976931348623159e308',
  '2.2250738585072011e-308',
  '9007199254740993',
  '1e15',
  '1e14',
  '0.0001',
  '0.00001',
  '123456789012345680',
];
const FLOAT4_EDGES = [
  '7.038531e-26',
  '1e-45',
  '7e-46',
  '7.1e-46',
  '3.4028235e38',
  '3.4028236e38',
  '1.17549435e-38',
  '16777217',
  '0.1',
  '1e6',
  '100000',
  '1e-46',
];
const powersOfTwo = (min, max) => fc.integer({ min, max }).map((power) => String(2 ** power));

const year = fc.oneof(
  between(1, 9999, 4),
  between(1890, 2110, 4),
  one('0000', '4713', '4714', '294276', '294277', '5874897', '5874898', '24', '024'),
);
const day = join(year, '-', fc.oneof(between(1, 12), between(0, 13, 1)), '-', fc.oneof(between(1, 28), between(0, 32)));
const fraction = fc.oneof(fc.constant(''), join('.', digits(0, 9)), one('.0001255', '.0001265', '.9999995', '.5'));
const clock = fc.oneof(
  join(between(0, 23), ':', between(0, 59), ':', between(0, 59), fraction),
  join(between(0, 25, 1), ':', between(0, 61), one('', ':60', ':00', ':61'), one('', '', ' AM', 'pm', ' PM')),
  one('24:00:00', '24:00:00.1', '23:59:60', '23:59:60.5', '23:59:59.9999999', '12:00 am', '10:30.5'),
);
const offset = fc.oneof(
  one('', '', 'Z', ' UTC', 'z', ' CET', '+5', '-0330', '+530'),
  join(one('+', '-', ' +'), between(0, 16), one('', ':30', ':60', ':15:20')),
);
const era = one('', '', '', ' BC', ' bc', ' AD');
const SPECIAL_DATES = [
  'infinity',
  '-infinity',
  '+infinity',
  'epoch',
  'J2451187',
  'January 8, 1999',
  '1/8/1999',
  'oops',
  '',
  '4714-11-24 BC',
  '4714-11-23 BC',
  '5874897-12-31',
  '2000-02-29',
  '1900-02-29',
  '0001-02-29 BC',
];
const moments = fc.oneof(
  join(day, era),
  join(day, one(' ', 'T'), clock, offset, era),
  one(
    ...SPECIAL_DATES,
    '294276-12-31 23:59:59.999999',
    '294277-01-01 00:00:00+01',
    '4714-11-24 00:00:00+01 BC',
    '4714-11-23 23:00:00-02 BC',
    '1999-12-31 23:59:59.5',
  ),
);

const count = fc.oneof(fc.integer({ min: -30, max: 30 }), fc.integer(), one('+5', '2147483648', '178956970'));
const part = (unit) => fc.oneof(fc.constant(''), join(count, ` ${unit}`, one('', 's'), ' '));
const hours = fc.oneof(between(0, 200), one('2562047788', '2562047789', '9999999999'));
const intervals = fc.oneof(
  join(
    part('year'),
    part('mon'),
    part('day'),
    fc.oneof(fc.constant(''), join(sign, hours, ':', between(0, 60), ':', between(0, 60), fraction)),
  ),
  one(
    'infinity',
    '-infinity',
    '5',
    '1 week',
    'P1Y2M',
    '@ 1 day ago',
    '1-2',
    '1 day 1 year',
    '2562047788:00:54.775807',
    '-2562047788:00:54.775808',
  ),
);

export const texts = fc.oneof(
  fc.array(one(...'ab ,"\\{}\t\n\'é東😀', 'NULL', 'null', '   '), { maxLength: 8 }).map((all) => all.join('')),
  join(
    fc.integer({ min: 58, max: 66 }).map((length) => 'n'.repeat(length)),
    one('', 'é', '東😀'),
  ),
);

const jsonString = fc
  .array(
    one('a', 'b', 'é', ' ', '\\n', '\\"', '\\\\', '\\/', '\\u00e9', '\\u001f', '\\ud83d\\ude00', '\\u0061', '\x7f'),
    { maxLength: 3 },
  )
  .map((all) => `"${all.join('')}"`);
const gap = one('', '', ' ', '\n\t');
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(
      jsonString,
      one('true', 'false', 'null', '0', '-0', '1.50', '1e2', '1.5E-3', '-12345678901234567890.5', '0.0'),
    ),
    fc.array(join(gap, tie('json'), gap), { maxLength: 3 }).map((all) => `[${all}]`),
    fc.array(join(gap, jsonString, gap, ':', gap, tie('json')), { maxLength: 4 }).map((all) => `{${all}}`),
  ),
}));
const jsons = fc.oneof(
  { arbitrary: json, weight: 4 },
  one('"\\u0000"', '"\\ud800"', '"\\udc00\\ud800"', '01', '1.', '[1,]', '{"a"}', '', 'tru', '1e200000', '"\t"', '{} x'),
);

const hex = (minLength, maxLength) =>
  fc.uint8Array({ minLength, maxLength, size: 'max' }).map((bytes) => Buffer.from(bytes).toString('hex'));
const uuids = fc.oneof(
  fc.uuid(),
  fc.uuid().map((uuid) => `{${uuid.toUpperCase()}}`),
  hex(15, 17),
  hex(16, 16).map((text) => text.replace(/.{4}(?!$)/g, '$&-')),
);

export const SCALARS = {
  bool: one('t', 'f', 'true', 'FALSE', 'yes', 'n', 'on', 'of', 'off', 'o', '1', '0', ' tr ', 'truex', '10', ''),
  int2: integers(16),
  int4: integers(32),
  int8: integers(64),
  oid: fc.oneof(integers(33), one('4294967295', '4294967296', '010', '-1')),
  float4: fc.oneof(decimals(50), bitsAs(Float32Array, 4).map(String), one(...FLOAT4_EDGES), powersOfTwo(-149, 127)),
  float8: fc.oneof(
    decimals(330),
    bitsAs(Float64Array, 8).map(String),
    one(...FLOAT8_EDGES),
    powersOfTwo(-1074, 1023),
    halfways,
  ),
  numeric: fc.oneof(decimals(60), one('1e131071', '1e131072', '1e-16383', '1e-16384', '1.50e1')),
  'numeric(6,2)': fc.oneof(decimals(6), one('9999.995', '9999.994', '-0.004', '0.005')),
  'numeric(3,-2)': decimals(6),
  'numeric(2,4)': decimals(6),
  uuid: uuids,
  bytea: fc.oneof(
    join('\\x', hex(0, 70)),
    one('', 'abc', '\\\\', '\\001\\377', '\\400', '\\x0', '\\x 01 02', '\\x0 1', '\\xAbCd', 'é', '\\'),
  ),
  date: moments,
  time: fc.oneof(clock, one('allballs', '10:00+02', '1030', 'oops')),
  'time(2)': clock,
  timestamp: moments,
  'timestamp(0)': moments,
  timestamptz: moments,
  'timestamptz(3)': moments,
  interval: intervals,
  'interval(1)': intervals,
  'interval year': intervals,
  'interval year to month': intervals,
  'interval day to minute': intervals,
  'interval hour to second(2)': intervals,
  text: texts,
  'varchar(3)': texts,
  'char(4)': texts,
  name: texts,
  json: jsons,
  jsonb: jsons,
};

const vectorElement = fc.oneof(
  { arbitrary: join(sign, digits(0, 3), '.', digits(1, 12)), weight: 6 },
  decimals(50),
  one(
    ...FLOAT4_EDGES,
    '65504',
    '65519.999',
    '65520',
    '2.98e-8',
    '2.99e-8',
    '1e-400',
    '1e400',
    'infinit',
    'nanx',
    '.inf',
  ),
);

/** For pgvector's types. */
export const VECTORS = fc.oneof(
  { arbitrary: join('[', vectorElement, one(',', ', ', ' ,'), vectorElement, ']'), weight: 6 },
  fc.array(vectorElement, { maxLength: 3 }).map((all) => `[${all}]`),
  one(
    ' [ 1 , 2 ] ',
    '[1,2',
    '[1,,2]',
    '[1,2,]',
    '1,2',
    '{1,2}',
    '[1,2]x',
    '[1 2]',
    '[[1,2]]',
    '[ ]',
    '[',
    '',
    '[\v1,2\f]',
  ),
);

export function arraysOf(elements) {
  const quote = (text) => `"${text.replace(/["\\]/g, '\\$&')}"`;
  const escaped = (text) => text.replace(/["\\,{}]/g, '\\$&');
  const element = fc.oneof(
    { arbitrary: elements.map(quote), weight: 3 },
    elements.map(escaped),
    one('NULL', 'null', ' NULL '),
  );
  const level = ([length, ...rest]) =>
    length ? fc.array(level(rest), { minLength: length, maxLength: length }).map((all) => `{${all}}`) : element;
  const shaped = fc.array(fc.integer({ min: 1, max: 2 }), { minLength: 1, maxLength: 3 }).chain((lengths) => {
    const bounds = fc
      .integer({ min: -3, max: 3 })
      .map((lower) => `${lengths.map((length) => `[${lower}:${lower + length - 1}]`).join('')}=`);
    return join(fc.oneof(fc.constant(''), fc.constant(''), bounds), level(lengths));
  });
  return fc.oneof(
    { arbitrary: shaped, weight: 6 },
    one(
      '{}',
      ' { } ',
      '{{}}',
      '{NULL}',
      '{{NULL},NULL}',
      '{NULL,{NULL}}',
      '{,}',
      '{',
      '[1:2]={NULL}',
      '[2:1]={}',
      '{{{{{{NULL}}}}}}',
      '{{{{{{{NULL}}}}}}}',
      '{NULL}x',
    ),
  );
}

/** Now and then, one character is changed. */
export const nearMisses = (values) =>
  fc
    .tuple(
      values,
      fc.option(fc.tuple(fc.nat(), fc.nat(1), one('', ...' 0-+.:"{},e')), { freq: 2, nil: undefined }),
      fc.nat(3),
    )
    .map(([text, edit, chance]) => {
      if (!edit || chance) return text;
      const characters = [...text];
      characters.splice(edit[0] % (characters.length + 1), edit[1], edit[2]);
      return characters.join('');
    });
