import { type Core, core } from './instance.js';

/**
 * An address and a length in the core's memory. The bytes are checksummed, checked and passed on in place, so that they
 * are copied in once and out once. Unlike a typed array, a slice survives memory growth.
 * It is valid until the next call to the object that returned it.
 */
export class Slice {
  constructor(
    readonly core: Core,
    readonly at: number,
    readonly length: number,
  ) {}

  /** Copies `bytes` to the core's scratch space, where they are valid until its next use. */
  static of(bytes: Uint8Array): Slice {
    const instance = core();
    const slice = new Slice(instance, instance.call.scratch(bytes.length), bytes.length);
    slice.view().set(bytes);
    return slice;
  }

  /** Do not keep the view: memory growth detaches it. */
  view(): Uint8Array<ArrayBuffer> {
    return this.core.bytes(this.at, this.length);
  }

  /** Unlike `Uint8Array.slice`, the constructor does not first fill the copy with zeros. */
  copy(): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.view());
  }

  checksum(previous: number): number {
    return this.core.call.crc32c(this.at, this.length, previous) >>> 0;
  }

  /** Counts line ends, of which LF, CRLF and CR are one each. `before` is the byte that precedes this slice. */
  lineEnds(before: number): number {
    return this.core.call.line_ends(this.at, this.length, before);
  }

  /** How many bytes at the start are ASCII and not zero. */
  asciiLength(): number {
    return this.core.call.ascii_prefix(this.at, this.length);
  }
}

/** Bytes in JavaScript's memory or in the core's. */
export type Bytes = Uint8Array | Slice;

export const viewOfBytes = (bytes: Bytes): Uint8Array => (bytes instanceof Slice ? bytes.view() : bytes);

/** Copies the bytes out of the core if they are there, so that the caller may keep them. */
export const ownedBytes = (bytes: Bytes): Uint8Array => (bytes instanceof Slice ? bytes.copy() : bytes);
