// Other encodings become UTF-8 before the core sees them, so a second byte that looks like a
// backslash or a delimiter is never taken for one.

import { concatBytes, encodeText, NO_BYTES } from '../base/bytes.js';
import { CopyError, quoted } from '../base/error.js';
import { utf8FromTable } from '../core/stateless.js';
import type { Chunks } from './chunks.js';

/** PostgreSQL's names, without punctuation, where TextDecoder has no such label. */
const LABELS: Record<string, string> = {
  unicode: 'utf-8',
  utf8: 'utf-8',
  sqlascii: 'utf-8',
  latin7: 'iso-8859-13',
  latin8: 'iso-8859-14',
  latin9: 'iso-8859-15',
  latin10: 'iso-8859-16',
  win866: 'ibm866',
  win932: 'shift_jis',
  win936: 'gbk',
  win949: 'euc-kr',
  win950: 'big5',
  eucjp: 'euc-jp',
  euckr: 'euc-kr',
  euccn: 'gbk',
  uhc: 'euc-kr',
  koi8r: 'koi8-r',
  koi8u: 'koi8-u',
  shiftjis: 'shift_jis',
};

export interface Encoding {
  /** TextDecoder's name for it. */
  label: string;
  /** Bytes 0x80 to 0x9F are control characters, though TextDecoder reads them as Windows does. */
  isoControls: boolean;
}

export const UTF8: Encoding = { label: 'utf-8', isoControls: false };

/**
 * Looks up an encoding by name. Files that are called Latin-1 are usually Windows-1252, so that name is taken literally
 * only with `literal`, under COPY's rules.
 */
export function findEncoding(name: string | undefined, literal: boolean): Encoding {
  if (name === undefined) return UTF8;
  const bare = String(name)
    .toLowerCase()
    .replace(/[^a-z0-9]/g, '');
  const label = Object.hasOwn(LABELS, bare)
    ? LABELS[bare]
    : /^(win(dows)?\d+|iso8859\d+)$/.test(bare)
      ? bare.replace(/^win(dows)?/, 'windows-').replace(/^iso8859/, 'iso-8859-')
      : name;
  try {
    const isoControls = literal && /^(latin[15]|iso8859[19])$/.test(bare);
    return { label: new TextDecoder(label).encoding, isoControls };
  } catch (cause) {
    throw new CopyError(`the encoding ${quoted(String(name))} is not one that this runtime can read`, {
      code: '22023',
      hint: "encoding takes a TextDecoder label such as 'windows-1252', or a PostgreSQL name such as 'LATIN2'.",
      cause,
    });
  }
}

export const isSingleByte = ({ label }: Encoding): boolean => /^(windows|iso-8859|koi8|ibm|mac|x-mac)/.test(label);

/** Stands for a character that could not be decoded. The core refuses it, with its line and column. */
export const UNDECODABLE = 0xff;

function encodeMarking(text: string, undecodable: RegExp | undefined): Uint8Array {
  const parts = undecodable ? text.split(undecodable) : [text];
  if (parts.length === 1) return encodeText(text);
  return concatBytes(parts.flatMap((part, i) => [i ? Uint8Array.of(UNDECODABLE) : NO_BYTES, encodeText(part)]));
}

/** Takes each chunk, and `null` at the end. */
export type Transcoder = (chunk: Uint8Array | null) => Uint8Array;

function throughTextDecoder({ label, isoControls }: Encoding): Transcoder {
  // Node 20 reads windows-1252 as Latin-1 unless it streams.
  const decode = (decoder: TextDecoder, chunk: Uint8Array | null) =>
    decoder.decode(chunk ?? NO_BYTES, { stream: !!chunk });
  const lenient = new TextDecoder(label, { ignoreBOM: true });

  if (isoControls) {
    const windows = decode(
      lenient,
      Uint8Array.from({ length: 32 }, (_, i) => 0x80 + i),
    );
    const pattern = new RegExp(`[${windows}]`, 'g');
    const control = (character: string) => String.fromCharCode(0x80 + windows.indexOf(character));
    return (chunk) => encodeText(decode(lenient, chunk).replace(pattern, control));
  }
  // TextDecoder turns the gaps in a Windows code page into control characters.
  const undecodable = label.startsWith('windows') ? /[\ufffd\x80-\x9f]/ : /\ufffd/;
  // These can spell U+FFFD itself, so there it shows a fault only once a strict decoder has failed.
  let strict = /^(utf-16|gb18030)/.test(label) ? new TextDecoder(label, { fatal: true }) : undefined;
  return (chunk) => {
    try {
      if (strict) decode(strict, chunk);
    } catch {
      strict = undefined;
    }
    return encodeMarking(decode(lenient, chunk), strict ? undefined : undecodable);
  };
}

export function transcoderFor(encoding: Encoding): Transcoder | undefined {
  if (encoding.label === 'utf-8') return undefined;
  const decode = throughTextDecoder(encoding);
  if (!isSingleByte(encoding)) return decode;
  // The runtime says what each byte means, and the core does the rest without making a string.
  const table = new Uint8Array(128 * 4);
  for (let index = 0; index < 128; index++) {
    const character = decode(Uint8Array.of(0x80 + index));
    table.set(character, 4 * index);
    table[4 * index + 3] = character.length;
  }
  return (chunk) => (chunk ? utf8FromTable(chunk, table) : NO_BYTES);
}

/** The same text as UTF-8. */
export function transcoded(chunks: Chunks, encoding: Encoding): Chunks {
  const transcode = transcoderFor(encoding);
  if (!transcode) return chunks;
  let ended = false;
  const read = async () => {
    if (ended) return null;
    const chunk = await chunks.read();
    ended = !chunk;
    return transcode(chunk);
  };
  return { read };
}
