/** A set of 64-bit hashes, at 11 to 22 bytes each. A `Set` takes five times that, and holds only 16 million. */
export class KeySet {
  /** Open addressing, in which 0 is an empty slot. */
  #slots = new BigInt64Array(1024);
  #size = 0;

  /** False if it was there. */
  add(hash: bigint): boolean {
    if (4 * this.#size >= 3 * this.#slots.length) this.#grow();
    const [slots, value] = [this.#slots, hash || 1n];
    const mask = slots.length - 1;
    let at = Number(value & BigInt(mask));
    for (; slots[at] !== 0n; at = (at + 1) & mask) if (slots[at] === value) return false;
    slots[at] = value;
    this.#size++;
    return true;
  }

  #grow(): void {
    const old = this.#slots;
    [this.#slots, this.#size] = [new BigInt64Array(2 * old.length), 0];
    for (const hash of old) if (hash !== 0n) this.add(hash);
  }
}
