// Moves strings into and out of the core's memory. Node's Buffer is faster at this than TextDecoder and TextEncoder: it
// need not check ASCII again, and needs no view and no result object for each string.
import { decodeText, encodeTextInto } from '../base/bytes.js';
import type { Core } from './instance.js';

interface NativeBuffer {
  latin1Slice(start: number, end: number): string;
  ucs2Slice(start: number, end: number): string;
  utf8Write(text: string, at: number, room: number): number;
}

const host = globalThis as unknown as {
  Buffer?: { from(memory: ArrayBuffer): NativeBuffer; prototype: object };
  Deno?: object;
};
// A browser's Buffer polyfill lacks these methods, and Deno's are slower than its decoder.
const Native = host.Buffer && !host.Deno && 'latin1Slice' in host.Buffer.prototype ? host.Buffer : undefined;
const views = new WeakMap<ArrayBuffer, NativeBuffer>();

function nativeView({ buffer }: Core): NativeBuffer | undefined {
  if (Native && !views.has(buffer)) views.set(buffer, Native.from(buffer));
  return views.get(buffer);
}

/** A character for each byte, where the runtime can do that quickly. */
export const decodeBytewise = (core: Core, at: number, length: number): string | undefined =>
  nativeView(core)?.latin1Slice(at, at + length);

export const decodeAscii = (core: Core, at: number, length: number): string =>
  decodeBytewise(core, at, length) ?? decodeText(core.bytes(at, length));

let utf16: TextDecoder | undefined;

export function decodeUtf16(core: Core, at: number, length: number): string {
  const view = nativeView(core);
  if (view) return view.ucs2Slice(at, at + length);
  utf16 ??= new TextDecoder('utf-16le', { ignoreBOM: true });
  return utf16.decode(core.bytes(at, length));
}

/** Writes the texts end to end as UTF-8, and returns how many bytes that took. */
export function encodeAll(core: Core, texts: readonly string[], at: number, room: number): number {
  const view = nativeView(core);
  let used = 0;
  for (const text of texts) {
    used += view
      ? view.utf8Write(text, at + used, room - used)
      : encodeTextInto(text, core.bytes(at + used, room - used));
  }
  return used;
}
