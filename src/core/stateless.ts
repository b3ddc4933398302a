// The kernels that keep no state, and so need no handle.
import { type Core, core } from './instance.js';

// Bounds the scratch space, and keeps it in the processor's cache.
const CRC_STEP = 128 * 1024;

export function checksum(bytes: Uint8Array, previous: number): number {
  const instance = core();
  let crc = previous;
  for (let at = 0; at < bytes.length; at += CRC_STEP) {
    const part = bytes.length <= CRC_STEP ? bytes : bytes.subarray(at, at + CRC_STEP);
    crc = instance.call.crc32c(instance.setScratch(part), crc);
  }
  return crc >>> 0;
}

/** The same for bytes that are in the core's memory. */
export function checksumInside(instance: Core, at: number, length: number, previous: number): number {
  let crc = previous;
  for (let done = 0; done < length; done += CRC_STEP) {
    const step = Math.min(CRC_STEP, length - done);
    instance.bytes(instance.call.scratch(step), step).set(instance.bytes(at + done, step));
    crc = instance.call.crc32c(step, crc);
  }
  return crc >>> 0;
}

// A checksum is a polynomial with its lowest term in the highest bit.
const [CRC_POLYNOMIAL, CRC_ONE, X_TO_THE_8] = [0x82f63b78, 1 << 31, 1 << 23];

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
export function asciiPrefix(bytes: Uint8Array): number {
  const instance = core();
  return instance.call.ascii_prefix(instance.setScratch(bytes));
}

/** `table` is as wasm/utf8.h describes. */
export function utf8FromTable(bytes: Uint8Array, table: Uint8Array): Uint8Array {
  const instance = core();
  const input = instance.bytes(instance.call.scratch(table.length + 4 * bytes.length), table.length + bytes.length);
  input.set(table);
  input.set(bytes, table.length);
  const at = instance.call.utf8_from_table(bytes.length);
  return instance.bytes(at, instance.result(0)).slice();
}

export interface StrippedFrames {
  payload: Uint8Array;
  used: number;
  /** Payload still to come of a frame that the input cut. */
  frameLeft: number;
  /** Frames begun. */
  frames: number;
  /** The first of those whose payload is past the limit, from 1, or else 0. */
  tooLong: number;
}

/** Joins the payloads of the CopyData messages at the start of `bytes`. */
export function stripFrames(bytes: Uint8Array, frameLeft: number, limit: number): StrippedFrames {
  const instance = core();
  const at = instance.call.strip_frames(instance.setScratch(bytes), frameLeft, limit);
  return {
    payload: new Uint8Array(instance.bytes(at, instance.result(1))),
    used: instance.result(0),
    frameLeft: instance.result(2),
    frames: instance.result(3),
    tooLong: instance.result(4),
  };
}
