// The encoding detector has a model for each of about 350 pairs of a language and an encoding, and we offer it only the
// encodings in src/input/code-page.ts. Without the other models it is a third of the size, and gives the same scores.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { constants, deflateSync, inflateSync } from 'node:zlib';

const USED = /\/(cp125[0-7]|cp932|gb18030|big5hkscs|cp949|cp874|mac-roman|cp850|cp437)$/;
const DATA = /(?<=const data = ")[^"]+/;
const TABLE_BYTES = 65536;
const NORM_BYTES = 8;

const dataOf = (source) => Buffer.from(DATA.exec(source)[0], 'base64');

/** The file has a signature, a count, each model's name and norm, and then each model's table. */
function readModels(source) {
  const bytes = inflateSync(dataOf(source));
  const count = bytes.readUInt32BE(4);
  const tablesAt = bytes.length - count * TABLE_BYTES;
  const models = [];
  for (let index = 0, at = 8; index < count; index++) {
    const nameEnd = at + 4 + bytes.readUInt32BE(at);
    const table = bytes.subarray(tablesAt + index * TABLE_BYTES).subarray(0, TABLE_BYTES);
    if (USED.test(bytes.toString('utf8', at + 4, nameEnd)))
      models.push({ index, heading: bytes.subarray(at, nameEnd + NORM_BYTES), table });
    at = nameEnd + NORM_BYTES;
  }
  return { start: bytes.subarray(0, 8), count, models };
}

/** For models.bin.js. */
export function withUsedModels(source) {
  const { start, models } = readModels(source);
  start.writeUInt32BE(models.length, 4);
  const bytes = Buffer.concat([start, ...models.map(({ heading }) => heading), ...models.map(({ table }) => table)]);
  // The detector's own inflater knows only the fixed Huffman codes.
  return source.replace(DATA, deflateSync(bytes, { strategy: constants.Z_FIXED, level: 9 }).toString('base64'));
}

/** For langnorm.bin.js, which ends with one more norm for each model. */
export function withUsedNorms(source, path) {
  const { count, models } = readModels(readFileSync(join(dirname(path), 'models.bin.js'), 'utf8'));
  const bytes = dataOf(source);
  const normsAt = bytes.length - count * NORM_BYTES;
  const norms = models.map(({ index }) => bytes.subarray(normsAt + index * NORM_BYTES).subarray(0, NORM_BYTES));
  return source.replace(DATA, Buffer.concat([bytes.subarray(0, normsAt), ...norms]).toString('base64'));
}
