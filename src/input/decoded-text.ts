// Finds a file's encoding, and gives its text as UTF-8. ASCII is the same in every candidate, so
// the decision waits for the first byte that is not, however late that comes.

import { startsWithBytes } from '../base/bytes.js';
import { CopyError, quoted } from '../base/error.js';
import type { Warnings } from '../base/warnings.js';
import { type Bytes, Slice, viewOfBytes } from '../core/slice.js';
import { asciiPrefix } from '../core/stateless.js';
import type { Chunks, Sink } from './chunks.js';
import { writeChunk } from './chunks.js';
import { type Encoding, findEncoding, type Transcoder, transcoderFor, UTF8 } from './encodings.js';
import { type Lookahead, SAMPLE_BYTES } from './lookahead.js';
import type { Utf8Finder } from './stray-utf8.js';

const BYTE_ORDER_MARKS: [string, number[]][] = [
  ['utf-32', [0xff, 0xfe, 0, 0]],
  ['utf-32', [0, 0, 0xfe, 0xff]],
  ['utf-8', [0xef, 0xbb, 0xbf]],
  ['utf-16le', [0xff, 0xfe]],
  ['utf-16be', [0xfe, 0xff]],
];

function unknownEncoding(reason: string, question?: DecodedText['question'], line?: number): CopyError {
  const names = (question?.choices ?? ['utf-8']).slice(0, 3).map((name) => `'${name}'`);
  return new CopyError(`${line ? `line ${line}: ` : ''}${reason}: set encoding`, {
    code: 'UNKNOWN_ENCODING',
    line,
    question: question && { option: 'encoding', ...question },
    hint: `encoding takes a name such as ${names.join(' or ')}. Or save the file as UTF-8.`,
  });
}

/** With no mark, UTF-16 shows by the zero in every other byte of its ASCII. */
function unmarkedUtf16(bytes: Uint8Array): string | undefined {
  const zeros = [0, 0];
  for (let i = 0; i < bytes.length; i++) if (bytes[i] === 0) (zeros[i & 1] as number)++;
  const [even = 0, odd = 0] = zeros;
  if (Math.max(even, odd) < Math.max(2, bytes.length / 5) || Math.min(even, odd) * 8 > Math.max(even, odd))
    return undefined;
  return odd > even ? 'utf-16le' : 'utf-16be';
}

const countMatches = (text: string, pattern: RegExp) => text.match(pattern)?.join('').length ?? 0;

/** Other encodings make valid UTF-8 only by chance. Where most is valid, the rest are bad rows. */
function isUtf8(bytes: Uint8Array): boolean {
  const text = new TextDecoder().decode(bytes, { stream: bytes.length >= SAMPLE_BYTES });
  if (!text.includes('\ufffd')) return true;
  // A replacement character that the file itself has is valid UTF-8.
  const written = bytes.filter((byte, at) => byte === 0xef && bytes[at + 1] === 0xbf && bytes[at + 2] === 0xbd).length;
  return countMatches(text, /[^\0-\x7f]/g) >= 2 * (countMatches(text, /\ufffd/g) - written);
}

const CONTEXT_BYTES = 16;

export class DecodedText implements Chunks {
  /** With `allowsQuestions`: set if the encoding is ambiguous. */
  question: { example: string; choices: string[]; reason?: string } | undefined;
  readonly #allowsQuestions: boolean;
  /** `undefined` while all has been ASCII. */
  #encoding: Encoding | undefined;
  #transcode: Transcoder | undefined;
  /** Set while the code page is a guess. */
  #findUtf8: Utf8Finder | undefined;
  /** The last bytes that were passed on, and the line that they end in. Both are kept while the encoding is uncertain. */
  readonly #context = new Uint8Array(CONTEXT_BYTES).fill(10);
  #line = 1;
  #ended = false;
  readonly #input: Lookahead;
  readonly #warnings: Warnings;

  private constructor(input: Lookahead, warnings: Warnings, allowsQuestions: boolean) {
    this.#allowsQuestions = allowsQuestions;
    this.#input = input;
    this.#warnings = warnings;
  }

  /** A byte order mark overrides the encoding that was given. */
  static async open(
    input: Lookahead,
    name: string | undefined,
    warnings: Warnings,
    allowsQuestions: boolean,
  ): Promise<DecodedText> {
    const text = new DecodedText(input, warnings, allowsQuestions);
    const given = name === undefined ? undefined : findEncoding(name, false);
    const { bytes } = await input.peek(1024);
    const [marked, mark] = BYTE_ORDER_MARKS.find(([, start]) => startsWithBytes(bytes, start)) ?? [];
    if (marked === 'utf-32')
      throw unknownEncoding('the file is UTF-32, which cannot be read. Save it as UTF-8, or if it is not');
    input.skip(mark?.length ?? 0);
    const label = marked ?? (given ? undefined : unmarkedUtf16(bytes));
    text.#decide(label ? { label, isoControls: false } : given);
    return text;
  }

  get encoding(): Encoding {
    return this.#encoding ?? UTF8;
  }

  get decided(): boolean {
    return !!this.#encoding;
  }

  #decide(encoding: Encoding | undefined): void {
    this.#encoding = encoding;
    this.#transcode = encoding && transcoderFor(encoding);
  }

  async read(): Promise<Uint8Array | null> {
    if (this.#ended) return null;
    const chunk = await this.#input.read();
    this.#ended = !chunk;
    if (!this.#encoding && chunk) return this.#passAscii(chunk);
    if (!this.#transcode) return chunk;
    const stray = this.#findUtf8?.(chunk);
    if (this.#findUtf8 && chunk) this.#keepContext(chunk.subarray(0, stray?.at));
    if (stray) {
      const { label } = this.encoding;
      const { example } = stray;
      const reason = `the file is partly ${label} and partly UTF-8, as in ${quoted(example)}`;
      this.#ask({ example, choices: [label, 'utf-8'], reason }, reason);
    }
    return this.#transcode(chunk);
  }

  #ask(question: NonNullable<DecodedText['question']>, reason: string): void {
    if (!this.#allowsQuestions) throw unknownEncoding(reason, question, this.#line);
    this.question = question;
    this.#findUtf8 = undefined;
  }

  async writeTo(sink: Sink): Promise<Slice | null> {
    if (this.#transcode || this.#ended) return writeChunk(await this.read(), sink);
    const placed = await this.#input.writeTo(sink);
    if (this.#encoding || !placed) return placed;
    if (placed.asciiLength() === placed.length) {
      this.#keepContext(placed);
      return placed;
    }
    this.#input.unread(placed.view());
    sink.takeBack(placed.length);
    return writeChunk(await this.read(), sink);
  }

  #keepContext(passed: Bytes): void {
    this.#line += (passed instanceof Slice ? passed : Slice.of(passed)).lineEnds(this.#context.at(-1) as number);
    const fresh = viewOfBytes(passed).subarray(-CONTEXT_BYTES);
    this.#context.copyWithin(0, fresh.length).set(fresh, CONTEXT_BYTES - fresh.length);
  }

  async #passAscii(chunk: Uint8Array): Promise<Uint8Array | null> {
    let ascii = asciiPrefix(chunk);
    // A zero byte is a bad row in any encoding, so it says nothing about the encoding.
    while (ascii < chunk.length && (chunk[ascii] as number) < 0x80) ascii++;
    if (ascii < chunk.length) this.#input.unread(chunk.subarray(ascii));
    if (ascii > 0 || chunk.length === 0) {
      this.#keepContext(chunk.subarray(0, ascii));
      return chunk.subarray(0, ascii);
    }
    await this.#guess();
    return this.read();
  }

  /** The input is at the first byte that is not ASCII. */
  async #guess(): Promise<void> {
    if (isUtf8((await this.#input.peek(SAMPLE_BYTES)).bytes)) return this.#decide(UTF8);
    const { detectCodePage } = await import('./code-page.js');
    const detection = await detectCodePage(this.#context, this.#input);
    if ('label' in detection) {
      const name = detection.label.replace('windows', 'Windows');
      this.#warnings.add('ENCODING_GUESSED', `the file is not UTF-8, and was read as ${name}`);
      this.#findUtf8 = (await import('./stray-utf8.js')).utf8Finder(detection.label);
      this.#findUtf8(this.#context);
      return this.#decide({ ...detection, isoControls: false });
    }
    const { example, likeliest: choices } = detection;
    this.#ask({ example, choices }, `the file is not UTF-8, and as Windows-1252 it would read ${quoted(example)}`);
    // Until the question is answered, read the file as Latin-1, in which every byte is valid.
    this.#decide(findEncoding('LATIN1', true));
  }
}
