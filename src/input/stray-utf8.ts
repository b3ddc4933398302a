// Finds UTF-8 in a file that is being read in a code page, as when rows were appended by another program.
//
// A code page makes valid UTF-8 by chance, as in "groß“" or "PÄŤ". So a whole run of bytes that are not ASCII
// must be valid, and be one that the code page's own text would hardly have.
import { concatBytes, decodeText, NO_BYTES, viewOf } from '../base/bytes.js';

/** A longer run is checked by its start only. */
const RUN_BYTES = 24;

/** In these code pages, almost any two bytes are a letter, so valid UTF-8 arises by chance much more often. */
const DENSE = /^(shift_jis|gbk|big5|euc-kr|windows-874)$/;

/** What real UTF-8 looks like in this code page. It is tested on a decoded run, with one character on either side. */
function patternFor(label: string): RegExp {
  if (DENSE.test(label)) return /^.[\u0800-\ud7ff]{3,}.$/su;
  const western = label === 'windows-1252' ? '|.[\xa0-\xff]+.' : '';
  const latin = '[\xa0-\u017f]+';
  const sign = String.raw`[\u2000-\u27ff\u{1f000}-\u{1faff}]`;
  return new RegExp(
    `^([a-z]${latin}.|.${latin}[a-z]|.${sign}+.|.[^\ufffd]{3,}.|.[\u0800-\ud7ff]{2}.${western})$`,
    'su',
  );
}

function lineAround(bytes: Uint8Array, at: number): string {
  const before = bytes.subarray(Math.max(0, at - RUN_BYTES), at);
  const after = bytes.subarray(at, at + RUN_BYTES);
  return `${/.*$/.exec(decodeText(before))}${/.*/.exec(decodeText(after))}`;
}

/** Takes each chunk, and `null` at the end. Returns the text around the first UTF-8 in it, and its place in the chunk. */
export type Utf8Finder = (chunk: Uint8Array | null) => { example: string; at: number } | undefined;

export function utf8Finder(label: string): Utf8Finder {
  const pattern = patternFor(label);
  // The last byte of ASCII, and the run that follows it.
  let unfinished: Uint8Array = Uint8Array.of(10);
  return (chunk) => {
    const bytes = concatBytes([unfinished, chunk ?? Uint8Array.of(10)]);
    const view = viewOf(bytes);
    const byteAt = (at: number) => bytes[at] as number;
    const carried = unfinished.length;
    let at = 1;
    unfinished = NO_BYTES;
    while (at < bytes.length) {
      while (at + 4 < bytes.length && !(view.getInt32(at) & 0x80808080)) at += 4;
      const start = at;
      while (at < bytes.length && byteAt(at) >= 0x80) at++;
      if (at === bytes.length) unfinished = bytes.slice(start - 1, start + RUN_BYTES);
      else if (at - start > 1 && byteAt(start) >= 0xc2 && byteAt(start + 1) < 0xc0) {
        const run = bytes.subarray(start - 1, Math.min(at + 1, start + RUN_BYTES));
        if (pattern.test(decodeText(run)))
          return { example: lineAround(bytes, start), at: Math.max(0, start - carried) };
      }
      at++;
    }
    if (unfinished.length === 0) unfinished = bytes.slice(-1);
    return undefined;
  };
}
