// Names the code page of text that is not Unicode. jschardet scores the candidates.
//
// Most such files are Western, and names are thin evidence: by its scores alone, Danish "Cookøerne" is Czech
// "Cookřerne". So Windows-1252 stands unless another code page is well ahead, and then a close field is a question.

const WESTERN = 'windows-1252';

/** By the detector's names, TextDecoder's. */
const CANDIDATES: Readonly<Record<string, string>> = {
  ...Object.fromEntries([2, 0, 1, 3, 4, 5, 6, 7].map((last) => [`windows-125${last}`, `windows-125${last}`])),
  cp932: 'shift_jis',
  gb18030: 'gbk',
  big5: 'big5',
  cp949: 'euc-kr',
  cp874: 'windows-874',
  macroman: 'macintosh',
};

/** How many times the next reading's score it takes to rule that one out. */
const CLEAR_LEAD = 1.6;
const ENOUGH_WORDS = 3;
const MOST_WORDS = 1000;
const MOST_CHOICES = 8;

export type Verdict = { label: string } | { example: string; likeliest: string[] };

// Node 20 reads windows-1252 as Latin-1 unless it streams.
const decode = (bytes: Uint8Array, label: string) => new TextDecoder(label).decode(bytes, { stream: true });

/** Each word that is not ASCII, once. Numbers, codes and repeats would only drown them. */
function telltaleWords(bytes: Uint8Array): Uint8Array {
  const words = Array.from(bytes, (byte) => String.fromCharCode(byte))
    .join('')
    .split(/[\0-?]+/)
    .filter((word) => /[^\0-\x7f]/.test(word));
  return Uint8Array.from([...new Set(words)].slice(0, MOST_WORDS).join(' '), (byte) => byte.charCodeAt(0));
}

// The detector scores pairs of bytes, and so may take José for "Josι". No language mixes alphabets in a word,
// or has an accented capital or a quote inside one. The rest are Japanese, Polish and Romanian, misread.
const MALFORMED = new RegExp(
  [
    String.raw`[a-z][\p{sc=Greek}\p{sc=Cyrl}\p{sc=Hebr}\p{sc=Arab}]|[\p{sc=Greek}\p{sc=Cyrl}\p{sc=Hebr}\p{sc=Arab}][a-z]`,
    String.raw`\p{Ll}(?![A-Z])\p{Lu}`,
    String.raw`\p{L}(?![\0-\x7f’‘\xad])[\p{Ps}\p{Pi}\p{Pf}\p{C}]\p{Ll}|[\x80-\x9f]|ƒ.ƒ|[£ºª][a-z]`,
  ].join('|'),
  'u',
);

function isWellFormed(text: string): boolean {
  const words = text.split(' ');
  return 2 * words.filter((word) => MALFORMED.test(word)).length < words.length;
}

/** The accents of German, Danish, Swedish, French, Spanish, Portuguese and Italian. */
const ALPHABETS = ['äöüßé', 'æøåé', 'åäöé', 'àâçéèêëîïôùûü', 'áéíñóúü¡', 'áàâãçéêíóôõú', 'àèéìòù'];
const SIGNS = '€£§°±²µ½©®™ºª«»‘’“”–—…•·×\xa0';

function isOneWesternLanguage(text: string): boolean {
  const used = [...new Set(text.toLowerCase())].filter((one) => one > '\x7f' && !SIGNS.includes(one));
  return ALPHABETS.some((alphabet) => used.every((one) => alphabet.includes(one)));
}

export async function judgeCodePage(bytes: Uint8Array): Promise<Verdict> {
  const words = telltaleWords(bytes);
  const western = decode(words, WESTERN);
  // This also spares most files the detector's model, which is large.
  if (isOneWesternLanguage(western) && isWellFormed(western)) return { label: WESTERN };

  const { detectAll } = await import('jschardet');
  const readings = detectAll(words, { minimumThreshold: 0, detectEncodings: Object.keys(CANDIDATES) })
    .flatMap(({ encoding, confidence: score }) => {
      const label = CANDIDATES[encoding?.toLowerCase() ?? ''];
      return label ? { label, score, text: decode(words, label) } : [];
    })
    .filter(({ text }) => isWellFormed(text));
  const [best] = readings;
  const isRuledOut = (score = 0) => (best?.score ?? 0) > CLEAR_LEAD * score;
  if (isWellFormed(western) && !isRuledOut(readings.find(({ text }) => text === western)?.score))
    return { label: WESTERN };

  const rival = readings.find(({ text }) => text !== best?.text);
  if (best && isRuledOut(rival?.score) && best.text.split(' ').length >= ENOUGH_WORDS) return { label: best.label };
  return {
    example: /[^\r\n]{0,16}[^\0-\x7f][^\r\n]{0,40}/.exec(decode(bytes.subarray(0, 1024), WESTERN))?.[0] ?? '',
    likeliest: [...new Set([...readings.slice(0, 3).map(({ label }) => label), ...Object.values(CANDIDATES)])].slice(
      0,
      MOST_CHOICES,
    ),
  };
}
