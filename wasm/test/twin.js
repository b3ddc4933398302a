// Gives the same mutated input to core.wasm and to core-scalar.wasm, whose answers must be equal.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect, isDeepStrictEqual } from 'node:util';
import { root } from '../../scripts/tools.js';
import {
  asciiPrefix,
  Batch,
  CellSource,
  Core,
  checksum,
  KINDS,
  NdjsonReader,
  parseTypeName,
  Reader,
  stripFrames,
  useCore,
  utf8FromTable,
  Writer,
  withOwner,
} from './internals.js';
import { mutate, seededRandom } from './mutate.js';
import { SEEDS } from './seeds.js';

const MODIFIERS = { varchar: '(5)', bpchar: '(20)', numeric: '(12,2)', time: '(2)', timestamp: '(0)' };
const LATIN_1 = Buffer.concat(
  Array.from({ length: 128 }, (_, i) => Buffer.from(`${String.fromCharCode(128 + i)}\0\x02`)),
);

function syntaxOf(random, format) {
  const csv = format === 'csv';
  const quote = random.rarely("'", '"');
  return {
    format,
    delimiter: random.rarely(random.pick([';', '|', ' ', '-', '\x7f', '\x01']), csv ? ',' : '\t'),
    null: random.rarely('NULL', csv ? '' : '\\N'),
    quote,
    escape: random.rarely('\\', quote),
  };
}

function columnOf(random, seed, source) {
  const kind = random.rarely(random.pick(KINDS), seed.kind);
  const name = kind + random.rarely(MODIFIERS[kind] ?? '', '') + (seed.array ? '[]' : '');
  const spelling = seed.local && {
    kind: seed.local,
    decimal: random.pick(['.', ',', '?', undefined]),
    dateOrder: random.pick(['dmy', 'mdy', 'ymd', undefined]),
    currency: random.pick(['$', '€', undefined]),
    whole: random.rarely(true),
  };
  const forceQuote = random.rarely(true);
  const escapeFormula = random.rarely(true);
  // A type that the core can parse but not print has no name here, and would be taken as text.
  const type = { ...parseTypeName(name), kind, ...(kind === 'range' && { modifier: KINDS.indexOf('int4') }) };
  return { source, type, spelling, forceQuote, escapeFormula };
}

function makeCase(random) {
  const target = random.pick(Object.keys(SEEDS));
  const seed = random.pick(SEEDS[target]);
  const columns = seed.columns.length ? seed.columns : [{ kind: 'text' }];
  const isValue = target === 'values';
  const input = mutate(random, seed.bytes, random.pick(SEEDS[target]).bytes);
  const spreadsheet = seed.format === 'csv' && (seed.spreadsheet || random.rarely(true, false));
  return {
    input: isValue && seed.format === 'binary' ? asBinaryFile(input) : input,
    asCells: isValue && seed.format !== 'binary',
    width: seed.columns.length,
    jsonHandlings: seed.columns.map(({ array }) => ({ array: random.rarely(true, array), json: random.rarely(true) })),
    chunkBytes: random.rarely(1 + random.below(input.length > 1000 ? input.length : 100), input.length + 100),
    reading: {
      ...syntaxOf(random, seed.format),
      spreadsheet,
      spaceAfterDelimiter: spreadsheet && random.rarely(true, false),
      maxRowBytes: random.rarely(100, 1 << 20),
    },
    writing: {
      ...syntaxOf(random, random.pick(['text', 'csv', 'binary', 'values'])),
      columns: columns.map((column, i) => columnOf(random, column, i)),
      verbatim: random.rarely(true),
    },
  };
}

function asBinaryFile(field) {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(field.length);
  return Buffer.concat([
    Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0\0\x01', 'latin1'),
    length,
    field,
    Buffer.of(255, 255),
  ]);
}

function write(log, writer, batch, { format, columns }) {
  for (let row = 0; row < batch.rows; ) {
    const { next, fault, column } = writer.write(batch, row);
    log.push(format === 'values' ? writer.values().rows(next - row, columns.length) : writer.bytes());
    if (fault) log.push(fault, column);
    row = fault ? next + 1 : next;
  }
}

/** Returns the reader, and the way to its next result. */
function open(owner, { reading, width, jsonHandlings }) {
  if (reading.format !== 'ndjson') {
    const reader = new Reader(owner, reading);
    reader.setColumns(width);
    return [reader, () => reader.next()];
  }
  const reader = new NdjsonReader(owner, { ...reading, firstLine: 1 });
  reader.setJsonHandling(jsonHandlings);
  const next = () => {
    const result = reader.read();
    if (result !== 'new keys') return result;
    const { first, keys } = reader.newKeys();
    for (const [i, { name }] of keys.entries()) reader.place(first + i, { a: 0, b: 1 }[name[0]] ?? null);
    return next();
  };
  return [reader, next];
}

function read(log, owner, writer, testCase) {
  const { input, writing, chunkBytes } = testCase;
  const [reader, next] = open(owner, testCase);
  for (let at = 0, result = next(); result !== 'done'; result = next()) {
    if (result === 'needs input') {
      reader.push(at < input.length ? input.subarray(at, at + chunkBytes) : null);
      at += chunkBytes;
    } else if (result instanceof Batch) {
      log.push(result.rows, result.width, result.line(result.rows - 1));
      if (result.width >= writing.columns.length) write(log, writer, result, writing);
    } else {
      log.push(result);
    }
  }
  log.push(reader.remarks());
}

function answers(instance, testCase) {
  const { input, asCells, writing } = testCase;
  useCore(instance);
  const log = [checksum(input, 1), asciiPrefix(input), utf8FromTable(input, LATIN_1), stripFrames(input, 0, 100)];
  withOwner((owner) => {
    const writer = new Writer(owner, writing);
    if (!asCells) return read(log, owner, writer, testCase);
    const text = input.toString().replaceAll('\0', '');
    write(log, writer, new CellSource(owner).load(text, Int32Array.of(text.length), 1, 1), writing);
  });
  return log;
}

function differences(cores, testCase) {
  try {
    const [simd, scalar] = cores.map((instance) => answers(instance, testCase));
    return isDeepStrictEqual(simd, scalar) ? undefined : { simd, scalar };
  } catch (error) {
    return { error };
  }
}

const load = (name) => new Core(new WebAssembly.Module(readFileSync(join(root, 'wasm', name))));

/** Returns whether nothing was found. */
export function fuzzTwin({ seconds = Infinity, runs = Infinity, seed }) {
  const cores = [load('core.wasm'), load('core-scalar.wasm')];
  const random = seededRandom(seed);
  const deadline = performance.now() + 1000 * seconds;
  let done = 0;
  for (; done < runs && performance.now() < deadline; done++) {
    const testCase = makeCase(random);
    const found = differences(cores, testCase);
    if (!found) continue;
    const path = join(root, 'build/fuzz/twin', `difference-${seed}`);
    mkdirSync(join(path, '..'), { recursive: true });
    writeFileSync(path, testCase.input);
    console.error(`Run ${done + 1}, whose input is in ${path}:`, inspect({ ...testCase, ...found }, { depth: 5 }));
    return false;
  }
  console.error(`${done} runs`);
  return true;
}
