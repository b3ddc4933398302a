import { encodeText } from '../base/bytes.js';
import type { Core } from './instance.js';

/** In the order of wasm/dialect.h. */
const FORMATS = ['text', 'csv', 'binary', 'values', 'ndjson'] as const;

/** The part of a dialect that the core needs. Each mark is one ASCII character. */
export interface Syntax {
  format: (typeof FORMATS)[number];
  delimiter?: string;
  quote?: string;
  escape?: string;
  null?: string;
}

/** The format, the marks and the NULL string's length, as the core takes them. Sets the scratch. */
export function syntaxArguments(core: Core, syntax: Syntax): [number, number, number] {
  const marks = [syntax.escape, syntax.quote, syntax.delimiter].reduce(
    (packed, mark) => (packed << 8) | (mark?.charCodeAt(0) ?? 0),
    0,
  );
  return [FORMATS.indexOf(syntax.format), marks, core.setScratch(encodeText(syntax.null ?? ''))];
}
