// Walks a JSON document as it streams by, and gives each array in it as NDJSON.
//
//   {"meta": {"page": 1}, "data": {"items": [{"id": 1}, {"id": 2}]}}     the path "data.items"
//
// The objects around the arrays are small, and are read here. An array's elements, where the bulk is, are
// split by wasm/formats/json_split.h. An array inside an array has no path, and is only a value.
import { decodeText } from '../../base/bytes.js';
import { CopyError, quoted } from '../../base/error.js';
import { FormatsModule } from '../../core/formats-module.js';
import type { Chunks } from '../../input/chunks.js';
import { damaged } from '../../input/file-errors.js';
import { MAX_JSON_DEPTH } from '../../schema/types.js';

/** Each array gives at least one piece. `lines` is borrowed until the next. */
export interface ArrayPiece {
  /** Empty for the array that is the whole document. */
  path: string;
  /** The line of its opening bracket, which is the first of `lines` too. */
  line: number;
  lines: Uint8Array;
  /** Whether this piece is the first that has any of the array's elements, or else its last. */
  opens: boolean;
}

const SPLIT_STATUSES = ['needs input', 'done', 'malformed'] as const;
const LINE_FEED = 10;
const QUOTE = 34;
const BACKSLASH = 92;
const SCALAR = /^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)$/;
/** How much is kept of a key, or of a number outside the arrays. No path needs more. */
const KEPT_BYTES = 1024;

type Expected = 'value' | 'first key' | 'key' | 'colon' | 'comma' | 'end';

export function notJson(reason: string, line: number, hint?: string): CopyError {
  return new CopyError(`line ${line}: the file is not valid JSON: ${reason}`, { code: '22P02', line, hint });
}

/** Parses all that lies outside the arrays, and tracks the current path. */
class OuterParser {
  line = 1;
  expected: Expected = 'value';
  /** For each open object, the path that its keys go after. */
  readonly #prefixes: string[] = [];
  path = '';
  #token: 'string' | 'escape' | 'word' | undefined;
  #kept: number[] = [];

  /** Returns where the next array's inside begins, or -1 at the end of the chunk. */
  findArray(chunk: Uint8Array, from: number): number {
    for (let at = from; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      if (this.#token && this.#continueToken(byte)) continue;
      if (byte === LINE_FEED) this.line++;
      if (byte === LINE_FEED || byte === 32 || byte === 9 || byte === 13) continue;
      const character = String.fromCharCode(byte);
      if (character === '[' && this.expected === 'value') return at + 1;
      if (!this.#take(character)) throw this.#unexpected(decodeText(chunk.subarray(at, at + 24)));
    }
    return -1;
  }

  endValue(): void {
    this.expected = this.#prefixes.length ? 'comma' : 'end';
  }

  #unexpected(text: string): CopyError {
    if (this.expected !== 'end') return notJson(`${quoted(text)} is out of place`, this.line);
    const hint = 'If it is a series of objects, put each on one line, as jq -c . does.';
    return notJson(`more follows the end of the document, at ${quoted(text)}`, this.line, hint);
  }

  /** False if the token ended before this byte. */
  #continueToken(byte: number): boolean {
    if (this.#token === 'word' && !/[\w.+-]/.test(String.fromCharCode(byte))) {
      const word = String.fromCharCode(...this.#kept);
      if (!SCALAR.test(word)) throw this.#unexpected(word);
      this.#token = undefined;
      this.endValue();
      return false;
    }
    if (byte === LINE_FEED) throw notJson('a string never ends', this.line);
    if (this.#token === 'string' && byte === QUOTE) {
      this.#token = undefined;
      if (this.expected === 'value') this.endValue();
      else this.#endKey();
      return true;
    }
    if (this.#kept.length < KEPT_BYTES) this.#kept.push(byte);
    if (this.#token !== 'word') this.#token = this.#token === 'string' && byte === BACKSLASH ? 'escape' : 'string';
    return true;
  }

  #endKey(): void {
    const written = decodeText(Uint8Array.from(this.#kept));
    const key = written.replace(/\\(u[\da-f]{4}|["\\/bfnrt])/gi, (escaped) =>
      /\\[UBFNRT]/.test(escaped) ? escaped : JSON.parse(`"${escaped}"`),
    );
    this.path = this.#prefixes.at(-1) + key;
    this.expected = 'colon';
  }

  #take(character: string): boolean {
    const { expected } = this;
    if (character === '"' && (expected === 'value' || expected.endsWith('key'))) {
      this.#token = 'string';
      this.#kept = [];
    } else if (character === '{' && expected === 'value') {
      if (this.#prefixes.push(this.#prefixes.length ? `${this.path}.` : '') > MAX_JSON_DEPTH) {
        const message = `line ${this.line}: the file nests deeper than the limit of ${MAX_JSON_DEPTH} levels`;
        throw new CopyError(message, { code: '54001', line: this.line });
      }
      this.expected = 'first key';
    } else if (character === '}' && (expected === 'first key' || expected === 'comma')) {
      this.#prefixes.pop();
      this.endValue();
    } else if (character === ':' && expected === 'colon') {
      this.expected = 'value';
    } else if (character === ',' && expected === 'comma') {
      this.expected = 'key';
    } else if (expected === 'value' && this.#prefixes.length && /[-\w]/.test(character)) {
      this.#token = 'word';
      this.#kept = [character.charCodeAt(0)];
    } else {
      return false;
    }
    return true;
  }
}

/** With `partial`, the input is only the start of the document, and may end anywhere. */
export async function* walkArrays(input: Chunks, partial = false): AsyncGenerator<ArrayPiece, void> {
  const module = new FormatsModule();
  const outside = new OuterParser();
  let array: { splitter: number; line: number; opened: boolean } | undefined;
  for (let chunk = await input.read(); chunk; chunk = await input.read()) {
    for (let at = 0; at < chunk.length; ) {
      if (!array) {
        at = outside.findArray(chunk, at);
        if (at < 0) break;
        array = { splitter: module.call.split_start(), line: outside.line, opened: false };
      }
      // An array may end at once, and the rest of the chunk would have been copied for nothing.
      const part = chunk.subarray(at, array.opened ? undefined : at + 256);
      const status = SPLIT_STATUSES[module.call.split_json(module.setScratch(part))];
      const [lineEnds = 0, used = 0] = module.doubles(array.splitter, 2);
      const lines = module.content(array.splitter + 16);
      const opens = !array.opened && (lines.length > 0 || status === 'done');
      array.opened ||= opens;
      at += used;
      outside.line = array.line + lineEnds;
      if (array.opened) yield { path: outside.path, line: array.line, lines, opens };
      if (status === 'malformed') {
        const last = String.fromCharCode(chunk[at - 1] as number);
        throw notJson(last === '\n' ? 'a string never ends' : `${quoted(last)} is out of place`, outside.line);
      }
      if (status === 'needs input') continue;
      array = undefined;
      outside.endValue();
    }
  }
  if (!partial && outside.expected !== 'end')
    throw damaged('the JSON document', 'it ends before its last bracket', outside.line);
}
