// Compiles and instantiates the core, the main WebAssembly module, and turns its traps into errors.
import shipped from '../../wasm/core.wasm';
import { decodeText } from '../base/bytes.js';
import { CopyError, messageOf } from '../base/error.js';
import { hostFunctions } from './host.js';

export type Handle = bigint;

/** See wasm/exports.c. */
interface Exports {
  _initialize(): void;
  results(): number;
  scratch(length: number): number;
  crc32c(at: number, length: number, previous: number): number;
  ascii_prefix(at: number, length: number): number;
  line_ends(at: number, length: number, before: number): number;
  traits_of(length: number, expected: number): number;
  utf8_from_table(length: number): number;
  strip_frames(buffer: Handle, length: number, frameLeft: number, limit: number): number;
  payload_buffer_create(owner: Handle): Handle;
  payload_buffer_drain(buffer: Handle): number;
  owner_create(): Handle;
  owner_release(owner: Handle): number;
  retain(owner: Handle, handle: Handle): number;
  release(owner: Handle, handle: Handle): number;
  handles_live(): number;
  reader_create(
    owner: Handle,
    format: number,
    marks: number,
    nullLength: number,
    spreadsheet: boolean,
    spaceAfterDelimiter: boolean,
    maxRowBytes: number,
    firstLine: number,
  ): Handle;
  reader_set_columns(reader: Handle, width: number, spare: number, flagCount: number): number;
  reader_add_input(reader: Handle, length: number, last: boolean): number;
  reader_take_back(reader: Handle, length: number): number;
  reader_next(reader: Handle, maxRows: number, skip: boolean): number;
  reader_remarks(reader: Handle): number;
  reader_keys(reader: Handle): number;
  reader_nest(reader: Handle, nulls: number): number;
  reader_count_fields(reader: Handle): number;
  cells_create(owner: Handle): Handle;
  cells_reserve(cells: Handle, textBytes: number, count: number): number;
  cells_split(cells: Handle, textBytes: number, units: number, rows: number, width: number, firstRow: number): number;
  cells_adopt(cells: Handle, rows: number, width: number, asideBytes: number, binary: boolean): number;
  plan_create(owner: Handle, count: number, version: number, connected: boolean, utc: boolean): Handle;
  plan_set_column(
    plan: Handle,
    index: number,
    source: number,
    flags: number,
    kind: number,
    modifier: number,
    arrayDelimiter: number,
    elementOid: number,
    constantLength: number,
  ): number;
  plan_set_spelling(plan: Handle, index: number): number;
  plan_set_zone(plan: Handle, length: number): number;
  writer_create(
    owner: Handle,
    plan: Handle,
    format: number,
    marks: number,
    nullLength: number,
    verbatim: boolean,
  ): Handle;
  writer_notes(writer: Handle): number;
  batch_is_ascii(source: Handle): number;
  amount_of(length: number): number;
  batch_add_to_sums(source: Handle, row: number, end: number, count: number): number;
  batch_column_traits(source: Handle, row: number, end: number, column: number, watched: number): number;
  batch_find_ambiguous(source: Handle, row: number, end: number, column: number): number;
  batch_save(source: Handle, row: number, end: number): number;
  writer_write(writer: Handle, source: Handle, row: number, end: number): number;
}

function outOfMemory(cause?: unknown): CopyError {
  return new CopyError('the WebAssembly core ran out of memory, which ends all the calls that it had open', {
    code: 'CORE_FAILED',
    hint: 'Its memory follows the largest row of each open call. Lower maxRowBytes, or make fewer calls at once.',
    cause,
  });
}

function trapped(cause: unknown): CopyError {
  return new CopyError(`the WebAssembly core stopped, which ends all the calls that it had open: ${messageOf(cause)}`, {
    code: 'CORE_FAILED',
    hint: 'Later calls get a new instance.',
    cause,
  });
}

function instantiate(module: object, grown: () => void, host: object): WebAssembly.Exports {
  const exhausted = () => {
    throw outOfMemory();
  };
  try {
    const env = { emscripten_notify_memory_growth: grown, out_of_memory: exhausted, ...host };
    return new WebAssembly.Instance(module, { env }).exports;
  } catch (cause) {
    throw cause instanceof RangeError ? outOfMemory(cause) : cause;
  }
}

let compiled: WebAssembly.Module | undefined;
let current: Core | undefined;

/** One instance of the module. A trap may corrupt its memory, so every later call fails. */
export class Core {
  readonly call: Exports;
  readonly #memory: WebAssembly.Memory;
  readonly #resultsAt: number;
  #buffer: ArrayBuffer;
  #results: Float64Array;
  #trap: CopyError | undefined;

  /** `module` is a WebAssembly.Module, a type that a program without the DOM's would lack. */
  constructor(module: object) {
    const grown = () => {
      this.#buffer = this.#memory.buffer;
      this.#results = new Float64Array(this.#buffer, this.#resultsAt);
    };
    const exports = instantiate(
      module,
      grown,
      hostFunctions((at, length) => decodeText(this.bytes(at, length))),
    );
    const guarded = Object.entries(exports).map(([name, value]) => [name, this.#guard(value as () => unknown)]);
    this.call = Object.fromEntries(guarded);
    this.#memory = exports.memory as WebAssembly.Memory;
    this.#resultsAt = this.call.results();
    this.#buffer = this.#memory.buffer;
    this.#results = new Float64Array(this.#buffer, this.#resultsAt);
    this.call._initialize();
  }

  #guard(exported: (...args: unknown[]) => unknown) {
    return (...args: unknown[]) => {
      if (this.#trap) throw this.#trap;
      try {
        return exported(...args);
      } catch (cause) {
        this.#trap = cause instanceof CopyError ? cause : trapped(cause);
        if (current === this) current = undefined;
        throw this.#trap;
      }
    };
  }

  get alive(): boolean {
    return !this.#trap;
  }

  /** Memory growth detaches this buffer and its views, so take a view after the call that fills it. */
  get buffer(): ArrayBuffer {
    return this.#buffer;
  }

  bytes(at: number, length: number): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.#buffer, at, length);
  }

  result(index: number): number {
    return this.#results[index] as number;
  }

  /**
   * For a count or an address. V8 boxes what comes from an array of doubles, and `new Array` with a boxed
   * length takes a slow path.
   */
  integer(index: number): number {
    return (this.#results[index] as number) | 0;
  }

  /** Puts an argument where the next call will look for it, and returns its length. */
  setScratch(bytes: Uint8Array): number {
    this.bytes(this.call.scratch(bytes.length), bytes.length).set(bytes);
    return bytes.length;
  }
}

function compile(): WebAssembly.Module {
  try {
    return ArrayBuffer.isView(shipped) ? new WebAssembly.Module(shipped as BufferSource) : shipped;
  } catch (cause) {
    throw new CopyError(
      `this runtime cannot compile the core, which needs WebAssembly with 128-bit SIMD: ${messageOf(cause)}`,
      {
        code: 'UNSUPPORTED_RUNTIME',
        hint: "Under a Content-Security-Policy, allow 'wasm-unsafe-eval'. In a Worker, bundle with the workerd condition.",
        cause,
      },
    );
  }
}

export function core(): Core {
  compiled ??= compile();
  current ??= new Core(compiled);
  return current;
}

/** Sends later calls to another instance, such as one of the scalar twin. For tests and benchmarks. */
export function useCore(instance: Core): void {
  current = instance;
}

/** The core's live handles, and the size of its memory. */
export function coreStats(): { handles: number; memoryBytes: number } {
  const instance = core();
  return { handles: instance.call.handles_live(), memoryBytes: instance.buffer.byteLength };
}

function staleHandle(): never {
  throw new CopyError('a handle of the core was used after its release', { code: 'STALE_HANDLE' });
}

/** Throws if the status that an export returned means a stale handle. */
export const checked = (status: number): number => (status < 0 ? staleHandle() : status);

/** Throws if an export returned 0 for a handle or an address, which means a stale handle. */
export const present = <T extends number | Handle>(value: T): T => value || staleHandle();
