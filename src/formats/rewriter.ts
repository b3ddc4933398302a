// The writers of JSON, xlsx and Parquet all take COPY's text format, which a server and the core
// both give, and rewrite it. This is their end of wasm/formats/rewrite.h.
import { encodeText } from '../base/bytes.js';
import { FormatsModule } from '../core/formats-module.js';
import { type CoreType, KINDS } from '../core/kinds.js';

const TARGETS = ['ndjson', 'json elements', 'sheet'] as const;

export interface RewrittenColumn {
  /** A key with its quotes and colon, or a sheet column's letters. */
  label: string;
  type: Pick<CoreType, 'kind' | 'array'>;
}

export class Rewriter {
  readonly #module = new FormatsModule();
  readonly #at: number;

  constructor(target: (typeof TARGETS)[number], columns: readonly RewrittenColumn[]) {
    const module = this.#module;
    this.#at = module.call.rewriter_create(TARGETS.indexOf(target), columns.length);
    columns.forEach(({ label, type }, index) => {
      const [kind, delimiter] = [KINDS.indexOf(type.kind), type.array?.delimiter.charCodeAt(0) ?? 0];
      module.call.rewriter_set_column(this.#at, index, kind, delimiter, module.setScratch(encodeText(label)));
    });
  }

  push(chunk: Uint8Array): void {
    this.#module.bytes(this.#module.call.rewriter_add_input(this.#at, chunk.length), chunk.length).set(chunk);
  }

  /** Up to `most` rows, of which the first has that line in a sheet. With none, more input is needed. */
  next(most = 2 ** 30, line = 0, heading = false): { rows: number; bytes: Uint8Array<ArrayBuffer> } {
    const rows = this.#module.call.rewrite_rows(this.#at, most, line, heading);
    return { rows, bytes: this.#module.content(this.#at + 16).slice() };
  }

  /** The column whose text no cell of a sheet can hold, in the row that would come next. */
  get longColumn(): number | undefined {
    const [, column = -1] = this.#module.doubles(this.#at, 2);
    return column < 0 ? undefined : column;
  }

  async *rewrite(text: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array, void> {
    for await (const chunk of text) {
      this.push(chunk);
      for (let next = this.next(); next.rows; next = this.next()) yield next.bytes;
    }
  }
}
