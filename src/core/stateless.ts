// The kernels that keep no state, and so need no handle.

import { core } from './instance.js';
import type { Bytes } from './slice.js';
import { Slice } from './slice.js';

// Bounds the scratch space, and keeps it in the processor's cache.
const CRC_STEP = 128 * 1024;

export function checksum(bytes: Bytes, previous: number): number {
  if (bytes instanceof Slice) return bytes.checksum(previous);
  if (bytes.length <= CRC_STEP) return Slice.of(bytes).checksum(previous);
  let crc = previous;
  for (let at = 0; at < bytes.length; at += CRC_STEP) crc = Slice.of(bytes.subarray(at, at + CRC_STEP)).checksum(crc);
  return crc;
}

// A checksum is a polynomial with its lowest term in the highest bit.
const CRC_POLYNOMIAL = 0x82f63b78;
const CRC_ONE = 1 << 31;
const X_TO_THE_8 = 1 << 23;

function crcProduct(a: number, b: number): number {
  let product = 0;
  for (let term = CRC_ONE, shifted = b; term; term >>>= 1) {
    if (a & term) product ^= shifted;
    shifted = (shifted >>> 1) ^ (shifted & 1 ? CRC_POLYNOMIAL : 0);
  }
  return product;
}

/** The checksum of two parts, from theirs, without reading either again. */
export function joinChecksums(first: number, second: number, secondLength: number): number {
  let moved = first;
  for (let left = secondLength, power = X_TO_THE_8; left; left >>>= 1, power = crcProduct(power, power)) {
    if (left & 1) moved = crcProduct(moved, power);
  }
  return (moved ^ second) >>> 0;
}

/** How many bytes at the start are ASCII and not zero. */
export const asciiPrefix = (bytes: Uint8Array): number => Slice.of(bytes).asciiLength();

/** `table` is as wasm/utf8.h describes. */
export function utf8FromTable(bytes: Uint8Array, table: Uint8Array): Uint8Array {
  const instance = core();
  const input = instance.bytes(instance.call.scratch(table.length + 4 * bytes.length), table.length + bytes.length);
  input.set(table);
  input.set(bytes, table.length);
  const at = instance.call.utf8_from_table(bytes.length);
  return instance.bytes(at, instance.result(0)).slice();
}
