// Detects the code page of text that is not Unicode, with jschardet.
import { concatBytes } from '../base/bytes.js';
import { type Lookahead, MAX_LOOKAHEAD_BYTES, SAMPLE_BYTES } from './lookahead.js';

const WESTERN = 'windows-1252';

/** Maps the detector's names to TextDecoder's labels. */
const CANDIDATES: Readonly<Record<string, string>> = {
  ...Object.fromEntries([2, 0, 1, 3, 4, 5, 6, 7].map((last) => [`windows-125${last}`, `windows-125${last}`])),
  cp932: 'shift_jis',
  gb18030: 'gbk',
  big5: 'big5',
  cp949: 'euc-kr',
  cp874: 'windows-874',
  macroman: 'macintosh',
};
/** No TextDecoder reads these. They are candidates only so that the detector does not mistake them for another. */
const MS_DOS = ['cp850', 'cp437'];
/** The build keeps the detector's models for these alone: see scripts/detector-models.js. */
export const OFFERED_ENCODINGS = [...Object.keys(CANDIDATES), ...MS_DOS];

/** On fewer words that are not ASCII, no detector can be trusted. */
const ENOUGH_WORDS = 20;
/** Another code page must score this many times higher than Windows-1252, since Western names may fit it by chance. */
const CLEAR_LEAD = 1.5;
const MAX_WORDS = 1000;
const MAX_CHOICES = 8;

export type Detection = { label: string } | { example: string; likeliest: string[] };

// Node 20 reads windows-1252 as Latin-1 unless it streams.
const decode = (bytes: Uint8Array, label: string) => new TextDecoder(label).decode(bytes, { stream: true });

/** The distinct words that are not ASCII. Numbers, codes and repeats would only dilute the sample. */
function accentedWords(bytes: Uint8Array): Uint8Array[] {
  const words = new Map<string, Uint8Array>();
  for (let at = 0, start = 0, accented = false; at <= bytes.length && words.size < MAX_WORDS; at++) {
    const byte = bytes[at] ?? 0;
    accented ||= byte >= 0x80;
    if (byte >= 0x40) continue;
    if (accented) words.set(bytes.subarray(start, at).join(), bytes.subarray(start, at));
    start = at + 1;
    accented = false;
  }
  return [...words.values()];
}

/** `context` is the ASCII that came before the input. */
export async function detectCodePage(context: Uint8Array, input: Lookahead): Promise<Detection> {
  const wordsIn = async (length: number) => accentedWords(concatBytes([context, (await input.peek(length)).bytes]));
  let words = await wordsIn(SAMPLE_BYTES);
  if (words.length < ENOUGH_WORDS) words = await wordsIn(MAX_LOOKAHEAD_BYTES);
  const sample = concatBytes(words.flatMap((word) => [word, Uint8Array.of(32)])).subarray(0, SAMPLE_BYTES);

  const { detectAll } = await import('jschardet');
  const detectEncodings = OFFERED_ENCODINGS;
  const readings = detectAll(sample, { minimumThreshold: 0, detectEncodings }).map(({ encoding, confidence }) => ({
    label: CANDIDATES[encoding?.toLowerCase() ?? ''],
    confidence,
  }));
  const [best] = readings;
  const western = readings.find(({ label }) => label && decode(sample, label) === decode(sample, WESTERN));
  if (western && western === best) return { label: WESTERN };
  const leads = best && best.confidence > CLEAR_LEAD * (western?.confidence ?? 0);
  if (best?.label && leads && words.length >= ENOUGH_WORDS) return { label: best.label };

  const start = decode(concatBytes([context, (await input.peek(1024)).bytes]), WESTERN);
  const labels = readings.flatMap(({ label }) => label ?? []);
  const likeliest = new Set([...labels.slice(0, 1), WESTERN, ...labels.slice(1, 3), ...Object.values(CANDIDATES)]);
  return {
    example: /[^\r\n]{0,16}[^\0-\x7f][^\r\n]{0,40}/.exec(start)?.[0] ?? '',
    likeliest: [...likeliest].slice(0, MAX_CHOICES),
  };
}
