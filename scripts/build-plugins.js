// What the builds need of Rolldown beyond its options.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { transform } from 'esbuild';

const FIRST_DIGIT = 40;
const DIGITS = 86;
const BEFORE_PREFIXES = 36;

/** This runs in the bundle, so it can name nothing outside itself. */
function decodeBytes(text, length, byRank, firstDigit, digits, beforePrefixes) {
  const bytes = new Uint8Array(length);
  for (let at = 0, i = 0; at < length; at++) {
    let code = text.charCodeAt(i++);
    if (code < firstDigit) code = (code - beforePrefixes) * digits + text.charCodeAt(i++);
    bytes[at] = byRank[code - firstDigit];
  }
  return bytes;
}

const loadingWasm = (name, load) => ({
  name,
  load: {
    filter: { id: /\.wasm$/ },
    handler: (path) => ({ code: `export default /* @__PURE__ */ ${load(readFileSync(path))};`, moduleType: 'js' }),
  },
});

/**
 * Embeds a module as one character for each common byte, and two for a rare one. Base64 is a quarter longer, and
 * gzips to a quarter more, since it spells the same bytes in three ways, by where they fall.
 */
export const wasmAsText = loadingWasm('wasm-as-text', (bytes) => {
  const counts = Array(256).fill(0);
  for (const byte of bytes) counts[byte]++;
  const byRank = [...counts.keys()].sort((a, b) => counts[b] - counts[a]);
  const text = Array.from(bytes, (byte) => {
    const rank = byRank.indexOf(byte);
    const prefix = rank < DIGITS ? [] : [BEFORE_PREFIXES + Math.floor(rank / DIGITS)];
    return String.fromCharCode(...prefix, FIRST_DIGIT + (rank % DIGITS));
  }).join('');
  const given = [text, bytes.length, byRank, FIRST_DIGIT, DIGITS, BEFORE_PREFIXES];
  return `(${decodeBytes})(${given.map((value) => JSON.stringify(value))})`;
});

/** For the quickest start in Node, which decodes base64 natively. */
export const wasmAsBase64 = loadingWasm(
  'wasm-as-base64',
  (bytes) => `Buffer.from('${bytes.toString('base64')}', 'base64')`,
);

/** A Worker may not compile bytes, so a module stays a file, for the Worker's bundler to take. */
export const wasmAsFile = {
  name: 'wasm-as-file',
  resolveId: {
    filter: { id: /\.wasm$/ },
    async handler(path, importer) {
      const fileName = `pg-copy-wasm-${basename(path)}`;
      this.emitFile({ type: 'asset', fileName, source: readFileSync((await this.resolve(path, importer)).id) });
      return { id: `../${fileName}`, external: 'absolute' };
    },
  },
};

/** V8 looks up the characters of a \p{…} in a literal as soon as it reads the file. In a `new RegExp`, that waits. */
export const lateUnicodeClasses = {
  name: 'late-unicode-classes',
  transform: {
    filter: { id: /\.ts$/, code: /\\p\{/i },
    async handler(source) {
      const supported = { 'regexp-unicode-property-escapes': false };
      const { code } = await transform(source, { loader: 'ts', target: 'es2022', supported });
      // The minifier would turn a plain call back into a literal.
      return { code: code.replaceAll('new RegExp(', 'new RegExp.prototype.constructor('), moduleType: 'js' };
    },
  },
};
