/** Which lines a connection was sent, as runs. Each costs two bytes or so: its distance from the last, and its length. */
export class LineLog {
  #bytes = new Uint8Array(256);
  #used = 0;
  /** The run that is still open, and the end of the one before. */
  #from = 0;
  #to = -1;
  #loggedTo = 0;

  /** Lines must rise. */
  add(from: number, to: number): void {
    if (from !== this.#to + 1) {
      if (this.#to > 0) this.#close();
      this.#from = from;
    }
    this.#to = to;
  }

  #close(): void {
    if (this.#used + 16 > this.#bytes.length) {
      const larger = new Uint8Array(2 * this.#bytes.length);
      larger.set(this.#bytes);
      this.#bytes = larger;
    }
    for (let left of [this.#from - this.#loggedTo, this.#to - this.#from]) {
      for (; left >= 128; left = Math.floor(left / 128)) this.#bytes[this.#used++] = 128 + (left % 128);
      this.#bytes[this.#used++] = left;
    }
    this.#loggedTo = this.#to;
  }

  runs(): [number, number][] {
    const runs: [number, number][] = [];
    let at = 0;
    let line = 0;
    const next = () => {
      for (let unit = 1, byte = 128; byte >= 128; unit *= 128) {
        byte = this.#bytes[at++] as number;
        line += unit * (byte % 128);
      }
      return line;
    };
    while (at < this.#used) runs.push([next(), next()]);
    return this.#to > 0 ? [...runs, [this.#from, this.#to]] : runs;
  }
}
