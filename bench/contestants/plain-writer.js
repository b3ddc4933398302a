// The peer of `format`: COPY text or CSV from rows of strings, in plain JavaScript, as fast as we could make it.
//
// A short value is copied into the output a character at a time, since that beats any call into the runtime. A long
// one is searched with `includes`, which is a memchr, and encoded in place. Testing with a regular expression, and
// encoding many rows as one string, took up to four times as long, and `replaceAll` for the quotes twice as long.

const CHUNK_BYTES = 256 * 1024;
const LONG = 48;
const [LINE_FEED, QUOTE] = [10, 34];
const encoder = new TextEncoder();

const ESCAPES = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };

const FORMATS = {
  text: {
    delimiter: 9,
    null: '\\N',
    specials: '\\\t\n\r',
    isSpecial: (value) => value.includes('\\') || value.includes('\t') || value.includes('\n') || value.includes('\r'),
    escape: (value) => value.replace(/[\\\t\n\r]/g, (special) => ESCAPES[special]),
  },
  csv: {
    delimiter: 44,
    null: '',
    specials: '",\n\r',
    isSpecial: (value) =>
      value.includes('"') || value.includes(',') || value.includes('\n') || value.includes('\r') || value === '',
  },
};

/** Returns { row, end }. `emit` gets each chunk, and may keep it. */
export function plainWriter(formatName, emit) {
  const format = FORMATS[formatName];
  const { delimiter, isSpecial } = format;
  const special = new Uint8Array(128);
  for (const character of format.specials) special[character.charCodeAt(0)] = 1;
  // Node can skip the zeroing of a new chunk, and can encode into it with no view and no result object.
  const native = globalThis.Buffer && !globalThis.Deno;
  const allocate = native ? (size) => Buffer.allocUnsafeSlow(size) : (size) => new Uint8Array(size);
  const put = native
    ? (text, at) => at + chunk.utf8Write(text, at)
    : (text, at) => at + encoder.encodeInto(text, chunk.subarray(at)).written;
  let chunk = allocate(CHUNK_BYTES);
  let used = 0;

  /** Encodes the value past where it will end up, and moves it down a run at a time, doubling each quote. */
  function putWithQuotes(value, at) {
    const start = at + value.length;
    const end = put(value, start);
    // Only in ASCII is a character's index also its byte's.
    if (end - start !== value.length) return put(value.replaceAll('"', '""'), at);
    let from = start;
    for (let quote = value.indexOf('"'); quote >= 0; quote = value.indexOf('"', quote + 1)) {
      const to = start + quote + 1;
      chunk.copyWithin(at, from, to);
      at += to - from;
      chunk[at++] = QUOTE;
      from = to;
    }
    chunk.copyWithin(at, from, end);
    return at + end - from;
  }

  function putQuoted(value, at) {
    chunk[at++] = QUOTE;
    at = value.includes('"') ? putWithQuotes(value, at) : put(value, at);
    chunk[at++] = QUOTE;
    return at;
  }

  function putAny(value, at) {
    if (!isSpecial(value)) return put(value, at);
    return format.escape ? put(format.escape(value), at) : putQuoted(value, at);
  }

  function row(values) {
    let out = chunk;
    let at = used;
    for (let column = 0; column < values.length; column++) {
      const given = values[column];
      const value = given ?? format.null;
      const { length } = value;
      if (at + 4 * length + 3 > out.length) {
        emit(out.subarray(0, at));
        out = chunk = allocate(Math.max(CHUNK_BYTES, 4 * length + 3));
        at = 0;
      }
      let i = 0;
      if (length < LONG) {
        for (; i < length; i++) {
          const code = value.charCodeAt(i);
          if (code > 127 || special[code] !== 0) break;
          out[at + i] = code;
        }
      }
      if (i === length && (length > 0 || given === null)) at += length;
      else at = given === null ? put(value, at) : putAny(value, at);
      out[at++] = delimiter;
    }
    out[at - 1] = LINE_FEED;
    used = at;
  }

  return { row, end: () => emit(chunk.subarray(0, used)) };
}
