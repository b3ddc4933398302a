// The second WebAssembly module, with the inner loops for workbooks, Parquet, Arrow and JSON documents. Only
// code that is loaded on first use may import this file.
import shipped from '../../wasm/formats.wasm';
import { decodeText, encodeText } from '../base/bytes.js';
import { CopyError, messageOf } from '../base/error.js';
import type { MadeRows } from './cells.js';

/** See wasm/formats/exports.c. An object is its address, and a boolean comes back as 0 or 1. */
interface Exports {
  _initialize(): void;
  scratch(length: number): number;
  answer(): number;
  crc32(length: number): number;
  xxh64_add(length: number): void;
  xxh64_finish(): number;
  split_start(): number;
  split_json(length: number): number;
  xml_list_tags(length: number): number;
  workbook_set(styleCount: number, from1904: boolean, exported: boolean, uncalculated: boolean): void;
  workbook_bytes(): number;
  workbook_forget_merges(): void;
  scanner_create(maxRowBytes: number, firstLine: number, endLine: number, firstColumn: number, width: number): number;
  scanner_destroy(scanner: number): void;
  scanner_add_input(scanner: number, length: number, last: boolean): number;
  scan_strings(scanner: number): number;
  scan_merges(scanner: number): number;
  scanner_load(scanner: number): number;
  scanner_cell_errors(scanner: number): number;
  scan_rows(scanner: number): number;
  scanner_line(scanner: number): number;
  scanner_remarks(scanner: number): number;
  scanner_held(scanner: number, column: number): number;
  assembler_create(nodeCount: number, width: number, maxRowBytes: number, asText: boolean): number;
  assembler_set_node(
    assembler: number,
    index: number,
    shape: number,
    count: number,
    arrayOid: number,
    form: number,
    nameLength: number,
  ): void;
  assembler_set_value(
    assembler: number,
    index: number,
    kind: number,
    storage: number,
    scale: number,
    size: number,
    convention: number,
  ): number;
  assembler_report(assembler: number): number;
  parquet_set_levels(assembler: number, index: number, defined: number, repetition: number, size: number): number;
  page_create(length: number, plain: number, scratchLength: number, codec: number): number;
  leaf_set_dictionary(leaf: number, page: number, count: number): number;
  leaf_add_page(
    leaf: number,
    page: number,
    entries: number,
    encoding: number,
    repetitionBytes: number,
    definitionBytes: number,
  ): number;
  parquet_rows(assembler: number, most: number): number;
  parquet_end_group(assembler: number): number;
  body_create(): number;
  body_clear(body: number): void;
  body_extend(body: number, length: number): number;
  body_decompress_lz4(body: number, scratchLength: number, length: number): number;
  body_open(body: number, arrayCount: number, outlineLength: number): number;
  arrow_dictionaries(count: number): number;
  arrow_dictionary_clear(dictionaries: number, index: number): void;
  arrow_dictionary_add(dictionaries: number, index: number, body: number): number;
  arrow_add_step(assembler: number, node: number, index: number): void;
  arrow_rows(assembler: number, body: number, dictionaries: number, first: number): number;
  columnar_create(width: number): number;
  columnar_set_column(
    batch: number,
    index: number,
    conversion: number,
    isList: boolean,
    precision: number,
    scale: number,
  ): void;
  columnar_measure(batch: number, blocks: number, index: number): number;
  columnar_add(batch: number, blocks: number): number;
  columnar_column(batch: number, index: number): number;
  columnar_clear(batch: number): void;
  row_group_create(width: number): number;
  row_group_add(group: number, batch: number): void;
  row_group_finish(group: number, batch: number): void;
  row_group_chunk(group: number, index: number): number;
  row_group_clear(group: number): void;
  blocks_create(width: number): number;
  blocks_set_column(
    blocks: number,
    index: number,
    kind: number,
    arrayDelimiter: number,
    elementOid: number,
    printed: boolean,
  ): void;
  blocks_add_input(blocks: number, length: number): number;
  blocks_next(blocks: number, most: number): number;
  text_rows_create(blocks: number, target: number): number;
  text_rows_set_label(rows: number, index: number, length: number): void;
  text_rows_set_zone(rows: number, length: number): void;
  text_rows_heading(rows: number, index: number, length: number): number;
  text_rows_print(rows: number, from: number, line: number, enough: number): number;
}

const BUFFER_BYTES = 12;

function outOfMemory(cause?: unknown): CopyError {
  return new CopyError('WebAssembly ran out of memory for the file', { code: 'CORE_FAILED', cause });
}

let compiled: WebAssembly.Module | undefined;

/** One file's own instance. It has no handles to release: its memory goes when the object does. */
export class FormatsModule {
  readonly call: Exports;
  readonly #memory: WebAssembly.Memory;
  /** For a workbook: formats a number as its cell style displays it, or gives `undefined` if that changes nothing. */
  showCode: ((style: number, number: string) => string | undefined) | undefined;

  constructor() {
    const env = {
      emscripten_notify_memory_growth() {},
      show_code: (style: number, at: number, length: number, room: number) => {
        const shown = encodeText(this.showCode?.(style, decodeText(this.bytes(at, length))) ?? '');
        if (shown.length > room) return 0;
        this.bytes(at, room).set(shown);
        return shown.length;
      },
      out_of_memory() {
        throw outOfMemory();
      },
    };
    try {
      compiled ??= ArrayBuffer.isView(shipped) ? new WebAssembly.Module(shipped as BufferSource) : shipped;
      const { exports } = new WebAssembly.Instance(compiled, { env });
      this.call = exports as unknown as Exports;
      this.#memory = exports.memory as WebAssembly.Memory;
    } catch (cause) {
      if (cause instanceof RangeError) throw outOfMemory(cause);
      const message = `this runtime cannot run WebAssembly with 128-bit SIMD: ${messageOf(cause)}`;
      throw new CopyError(message, { code: 'UNSUPPORTED_RUNTIME', cause });
    }
    this.call._initialize();
  }

  /** Growth detaches every view, so take one after the call that fills it. */
  bytes(at: number, length: number): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.#memory.buffer, at, length);
  }

  words(at: number, count: number): Uint32Array {
    return new Uint32Array(this.#memory.buffer, at, count);
  }

  doubles(at: number, count: number): Float64Array {
    return new Float64Array(this.#memory.buffer, at, count);
  }

  /** The content of the `buffer` at that address. */
  content(at: number): Uint8Array<ArrayBuffer> {
    const [data = 0, length = 0] = new Uint32Array(this.#memory.buffer, at, 2);
    return this.bytes(data, length);
  }

  rows(at: number): MadeRows {
    const [count = 0, width = 0] = new Uint32Array(this.#memory.buffer, at, 2);
    const part = (index: number) => this.content(at + 8 + index * BUFFER_BYTES);
    return { count, width, records: part(0), cells: part(1), aside: part(2), text: part(3) };
  }

  /** Puts an argument where the next call will look for it, and returns its length. */
  setScratch(...parts: Uint8Array[]): number {
    const length = parts.reduce((sum, part) => sum + part.length, 0);
    let at = this.call.scratch(length);
    for (const part of parts) {
      this.bytes(at, part.length).set(part);
      at += part.length;
    }
    return length;
  }
}
