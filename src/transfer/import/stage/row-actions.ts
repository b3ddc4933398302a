// What each staged row would do to the table, as the server last saw it.

export const Action = { Insert: 0, Update: 1, Ignore: 2, Mismatch: 3, Unchanged: 4, Older: 5 } as const;
export type Action = (typeof Action)[keyof typeof Action];

/** Added to an action: this import wrote the stored row. */
export const OURS = 8;

/** In place of an action, plus the place of the key's first NULL. One past the last part means outside a partial index. */
export const NULL_KEY = 16;

export class RowActions {
  readonly #codes: Uint8Array;

  constructor(count: number) {
    this.#codes = new Uint8Array(count);
  }

  set(rows: ArrayLike<number>, code: number): void {
    for (let at = 0; at < rows.length; at++) this.#codes[rows[at] as number] = code;
  }

  /** Whether any row matched a stored row that this import did not write. */
  get hasStored(): boolean {
    return [Action.Update, Action.Ignore, Action.Unchanged, Action.Older].some((action) =>
      this.#codes.includes(action),
    );
  }

  code(n: number): number {
    return this.#codes[n] as number;
  }

  action(n: number): Action {
    return this.code(n) < NULL_KEY ? ((this.code(n) & ~OURS) as Action) : Action.Insert;
  }

  isOurs(n: number): boolean {
    return this.code(n) >= OURS && this.code(n) < NULL_KEY;
  }

  writes(n: number): boolean {
    return this.action(n) <= Action.Update;
  }
}
