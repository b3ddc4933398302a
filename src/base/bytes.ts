const encoder = new TextEncoder();
// Before 18.5, Safari fails once one decoder has been given 2 GiB in all.
const DECODER_LIFE_BYTES = 2 ** 29;
const newDecoder = () => new TextDecoder('utf-8', { ignoreBOM: true });
let decoder = newDecoder();
let decodedBytes = 0;

export const NO_BYTES: Uint8Array<ArrayBuffer> = new Uint8Array(0);

export const encodeText = (text: string): Uint8Array<ArrayBuffer> => encoder.encode(text);
export const encodeTextInto = (text: string, into: Uint8Array): number => encoder.encodeInto(text, into).written;

export function decodeText(bytes: Uint8Array): string {
  decodedBytes += bytes.length;
  if (decodedBytes > DECODER_LIFE_BYTES) {
    decoder = newDecoder();
    decodedBytes = bytes.length;
  }
  return decoder.decode(bytes);
}

/** Also true of a Buffer, and of an array from another realm, such as a test runner's. */
export function isBytes(value: unknown): value is Uint8Array {
  return ArrayBuffer.isView(value) && (value as Uint8Array)[Symbol.toStringTag] === 'Uint8Array';
}

export function concatBytes(parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

export function startsWithBytes(bytes: Uint8Array, prefix: ArrayLike<number>): boolean {
  for (let i = 0; i < prefix.length; i++) if (bytes[i] !== prefix[i]) return false;
  return true;
}

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

export function toHex(bytes: Uint8Array): string {
  const digits = new Uint8Array(2 * bytes.length);
  for (let i = 0; i < digits.length; i++) {
    const nibble = ((bytes[i >> 1] as number) >> (i & 1 ? 0 : 4)) & 15;
    digits[i] = nibble + (nibble < 10 ? 48 : 87);
  }
  return decodeText(digits);
}

/** The index of the first surrogate with no partner, or -1. UTF-8 cannot hold one. */
export const findLoneSurrogate = (text: string): number => text.search(/[\ud800-\udfff]/u);
