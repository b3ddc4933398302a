// How many rows to write at once. It is all of them, until the server refuses a row for a reason that we
// could not ask about. Then we close in on that row by halves. Afterwards the span follows the distance
// between such rows, which keeps the cost linear.
export class Search {
  span = Infinity;
  /** The refused row is among so many of the next. */
  #within = 0;
  #sinceLast = 0;

  /** Several rows failed together. `named` is the index of the one that the server named, if it did. */
  failed(rows: number, named: number | undefined): void {
    this.#within = named === undefined ? rows : named + 1;
    this.span = Math.max(named ?? rows >> 1, 1);
  }

  passed(rows: number): void {
    this.#sinceLast += rows;
    this.#within = Math.max(this.#within - rows, 0);
    if (this.#within > 0) this.span = Math.max(this.#within >> 1, 1);
    else if (rows >= this.span) this.span *= 2;
  }

  found(): void {
    this.span = Math.max(this.#sinceLast, 1);
    [this.#within, this.#sinceLast] = [0, 0];
  }
}
