const FNV_PRIME = 0x01000193;

/** Where a contestant's output goes. It is always counted, and when `checking`, every unit of it is hashed. */
export class Tally {
  count = 0;
  hash = 0;
  last;

  constructor(checking) {
    this.checking = checking;
  }

  bytes = (chunk) => {
    this.count += chunk.length;
    this.last = chunk;
    if (!this.checking) return;
    let { hash } = this;
    for (let i = 0; i < chunk.length; i++) hash = Math.imul(hash ^ chunk[i], FNV_PRIME) + 1;
    this.hash = hash | 0;
  };

  /** An empty cell is null to COPY and '' to other parsers, so the two hash alike. */
  row = (row) => {
    this.count++;
    this.last = row;
    if (this.checking) this.#hashRow(row);
  };

  /** Only its numbers and booleans are hashed, since each library has its own form for the other types. */
  typedRow = (row) => {
    this.count++;
    this.last = row;
    if (this.checking) this.#hashRow(row.filter((cell) => ['number', 'bigint', 'boolean'].includes(typeof cell)));
  };

  #hashRow(row) {
    let { hash } = this;
    for (const cell of row) {
      const text = String(cell ?? '');
      for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), FNV_PRIME) + 1;
      hash = Math.imul(hash ^ 0x10000, FNV_PRIME) + 1;
    }
    this.hash = Math.imul(hash ^ 0x20000, FNV_PRIME);
  }

  get digest() {
    return `${this.count}:${this.hash}`;
  }
}

export function digestOfBytes(bytes) {
  const tally = new Tally(true);
  tally.bytes(bytes);
  return tally.digest;
}

export function digestOfRows(rows) {
  const tally = new Tally(true);
  for (const row of rows) tally.row(row);
  return tally.digest;
}

/** A sum of the hashes of a stream's lines, which their order does not change. It allocates nothing. */
export class LineSum {
  sum = 0;
  #hash = 0;

  add(chunk) {
    let [hash, sum] = [this.#hash, this.sum];
    for (let i = 0; i < chunk.length; i++) {
      hash = (Math.imul(hash ^ chunk[i], FNV_PRIME) + 1) | 0;
      if (chunk[i] !== 10) continue;
      sum = (sum + hash) | 0;
      hash = 0;
    }
    [this.#hash, this.sum] = [hash, sum];
    return this;
  }
}
