// Takes the data out of CopyData messages, of which an export gets one for each row.
import { NO_BYTES } from '../base/bytes.js';
import { checked, core, type Handle, present } from './instance.js';
import type { Owner } from './owner.js';
import { Stretch } from './stretch.js';

/** Gathers payloads inside the core, for a reader that will use them there. */
export class Tank {
  readonly owner: Owner;
  readonly handle: Handle;

  constructor(owner: Owner) {
    this.owner = owner;
    this.handle = present(owner.core.call.tank_create(owner.handle));
  }

  /** All that has gathered. It lasts until the next call, while more gathers elsewhere. */
  drain(): Stretch {
    const { core } = this.owner;
    const length = checked(core.call.tank_drain(this.handle));
    return new Stretch(core, core.result(0), length);
  }
}

export interface StrippedFrames {
  /** Empty if it went to a tank. */
  payload: Uint8Array;
  payloadBytes: number;
  used: number;
  /** Payload still to come of a frame that the input cut. */
  frameLeft: number;
  /** Frames begun. */
  frames: number;
  /** The first of those whose payload is past the limit, from 1, or else 0. */
  tooLong: number;
}

const NO_TANK = 0n;

/** Joins the payloads of the CopyData messages at the start of `bytes`. What comes for a released tank is dropped. */
export function stripFrames(bytes: Uint8Array, frameLeft: number, limit: number, tank?: Tank): StrippedFrames {
  const open = tank?.owner.core.alive ? tank : undefined;
  const instance = open?.owner.core ?? core();
  const at = instance.call.strip_frames(open?.handle ?? NO_TANK, instance.setScratch(bytes), frameLeft, limit);
  const payloadBytes = instance.result(1);
  return {
    payload: tank ? NO_BYTES : new Stretch(instance, at, payloadBytes).copy(),
    payloadBytes,
    used: instance.result(0),
    frameLeft: instance.result(2),
    frames: instance.result(3),
    tooLong: instance.result(4),
  };
}
