import { type Core, checked, core, type Handle } from './instance.js';

// Frees the handles of a stream that is dropped half read, and so never reaches its `finally`.
const abandoned =
  typeof FinalizationRegistry === 'function'
    ? new FinalizationRegistry<[Core, Handle]>(
        ([instance, handle]) => instance.alive && instance.call.owner_release(handle),
      )
    : undefined;

/** Holds the handles of one stream or transfer. Releasing it frees them all. */
export class Owner {
  readonly core: Core = core();
  readonly handle: Handle = this.core.call.owner_create();

  constructor() {
    abandoned?.register(this, [this.core, this.handle], this);
  }

  retain(handle: Handle): void {
    checked(this.core.call.retain(this.handle, handle));
  }

  /** A core that has failed holds nothing, and clearing up after it must not fail too. */
  release(handle: Handle): void {
    if (this.core.alive) checked(this.core.call.release(this.handle, handle));
  }

  releaseAll(): void {
    abandoned?.unregister(this);
    if (this.core.alive) checked(this.core.call.owner_release(this.handle));
  }
}

export function withOwner<T>(work: (owner: Owner) => T): T {
  const owner = new Owner();
  try {
    return work(owner);
  } finally {
    owner.releaseAll();
  }
}
