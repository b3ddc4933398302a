// Drops lines from either end of a file, as a text editor counts them.
import { invalidOption } from '../base/error.js';
import { Lookahead, SAMPLE_BYTES } from './lookahead.js';

const LF = 10;
const CR = 13;
export const MAX_FOOTER_BYTES = 256 * 1024;
const FILLED = /[^\t ,;|\x1a]/;

/** How many lines of `skipFooter` a record takes. */
export const countFooterLines = (record: string): number =>
  record.split(/[\r\n]/).filter((line) => FILLED.test(line)).length;

export async function skipLines(input: Lookahead, count: number): Promise<void> {
  for (let left = count; left > 0; ) {
    const { bytes, whole } = await input.peek(SAMPLE_BYTES);
    // The last byte may be the CR of a CRLF.
    const end = whole ? bytes.length : bytes.length - 1;
    let at = 0;
    for (; at < end && left > 0; at++) if (bytes[at] === LF || (bytes[at] === CR && bytes[at + 1] !== LF)) left--;
    input.skip(at);
    if (whole) return;
  }
}

/** Where the last `count` lines that are not blank begin, or 0 if there are no more than that. */
function footerStart(bytes: Uint8Array, count: number): number {
  let filled = false;
  for (let at = bytes.length - 1, left = count; at >= 0; at--) {
    const byte = bytes[at] as number;
    if (byte !== LF && byte !== CR) {
      filled ||= FILLED.test(String.fromCharCode(byte));
    } else if (filled) {
      if (--left === 0) return at + 1;
      filled = false;
    }
  }
  return 0;
}

export function withoutFooter(input: Lookahead, count: number | undefined): Lookahead {
  if (!count) return input;
  let begun = false;
  const read = async () => {
    const { bytes, whole } = await input.peek(2 * MAX_FOOTER_BYTES);
    if (bytes.length === 0) return null;
    const end = whole ? footerStart(bytes, count) : MAX_FOOTER_BYTES;
    if (end === 0 && begun) throw invalidOption(`skipFooter can leave out at most ${MAX_FOOTER_BYTES} bytes`);
    begun = true;
    input.skip(whole ? bytes.length : end);
    return bytes.subarray(0, end);
  };
  return new Lookahead({ read });
}
