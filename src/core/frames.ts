// Takes the data out of CopyData messages, of which an export gets one for each row.
import { NO_BYTES } from '../base/bytes.js';
import { checked, core, type Handle, present } from './instance.js';
import type { Owner } from './owner.js';
import { Slice } from './slice.js';

/** A buffer inside the core that collects payloads, so that a reader can use them without another copy. */
export class PayloadBuffer {
  readonly owner: Owner;
  readonly handle: Handle;

  constructor(owner: Owner) {
    this.owner = owner;
    this.handle = present(owner.core.call.payload_buffer_create(owner.handle));
  }

  /** Takes all that is buffered. It is valid until the next `drain`, while later payloads go to other memory. */
  drain(): Slice {
    const { core } = this.owner;
    const length = checked(core.call.payload_buffer_drain(this.handle));
    return new Slice(core, core.result(0), length);
  }
}

export interface StrippedFrames {
  /** Empty if the payload went to a `PayloadBuffer`. */
  payload: Uint8Array;
  payloadBytes: number;
  used: number;
  /** How many payload bytes of the last frame are still to come, if the input ends inside it. */
  frameLeft: number;
  /** How many frames began in this input. */
  frames: number;
  /** The first of those whose payload is past the limit, from 1, or else 0. */
  tooLong: number;
}

const NO_BUFFER = 0n;

/** Joins the payloads of the CopyData messages at the start of `bytes`. If `buffer` is released, they are dropped. */
export function stripFrames(
  bytes: Uint8Array,
  frameLeft: number,
  limit: number,
  buffer?: PayloadBuffer,
): StrippedFrames {
  const liveBuffer = buffer?.owner.core.alive ? buffer : undefined;
  const instance = liveBuffer?.owner.core ?? core();
  const at = instance.call.strip_frames(liveBuffer?.handle ?? NO_BUFFER, instance.setScratch(bytes), frameLeft, limit);
  const payloadBytes = instance.result(1);
  return {
    payload: buffer ? NO_BYTES : new Slice(instance, at, payloadBytes).copy(),
    payloadBytes,
    used: instance.result(0),
    frameLeft: instance.result(2),
    frames: instance.result(3),
    tooLong: instance.result(4),
  };
}
