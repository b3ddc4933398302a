// Maps between one series of line numbers and the lines of several files. A load identifies a row by a single number,
// so the numbering continues from file to file. Rejects, warnings and errors are mapped back to a file and its own
// line.
import { CopyError } from '../../../base/error.js';
import { errorInFile } from '../../../base/problem.js';

/** Larger than any real line number, so that our numbers can be recognised in a message. */
const FIRST_BASE = 1e12;
const BLOCK_FILES = 256;

export interface Place {
  file: string;
  line: number;
  /** The file's number, from 0. */
  index: number;
  /** The number of its first row. */
  start: number;
}

/** The number of the file's first row, and that row's own line. */
type Entry = [start: number, firstLine: number, file: string];

export class Places {
  /** Full blocks are one string each, so a file costs little more than its name's length. */
  readonly #blocks: { start: number; json: string }[] = [];
  #latest: Entry[] = [];
  #parsed: { at: number; entries: Entry[] } | undefined;
  #end = FIRST_BASE;

  /** Begins the next file, and returns the number that its first row will have. */
  add(file: string): number {
    if (this.#latest.length === BLOCK_FILES) {
      this.#blocks.push({ start: (this.#latest[0] as Entry)[0], json: JSON.stringify(this.#latest) });
      this.#latest = [];
    }
    this.#latest.push([this.#end + 1, 0, file]);
    return this.#end + 1;
  }

  /**
   * The offset to add to the lines `first` to `last` of the latest file. Header lines get no number, since a loader
   * must record each gap in the series.
   */
  shiftFor(first: number, last: number): number {
    const entry = this.#latest.at(-1) as Entry;
    if (this.#end < entry[0]) entry[1] = first;
    this.#end = Math.max(this.#end, entry[0] + last - entry[1]);
    return entry[0] - entry[1];
  }

  #block(at: number): Entry[] {
    const block = this.#blocks[at];
    if (!block) return this.#latest;
    if (this.#parsed?.at !== at) this.#parsed = { at, entries: JSON.parse(block.json) };
    return this.#parsed.entries;
  }

  find(line: number | undefined): Place | undefined {
    if (line === undefined || line <= FIRST_BASE || line > this.#end) return undefined;
    const isLatest = line >= (this.#latest[0] as Entry)[0];
    const at = isLatest ? this.#blocks.length : this.#blocks.findLastIndex(({ start }) => start <= line);
    const entries = this.#block(at);
    const within = entries.findLastIndex(([start]) => start <= line);
    const [start, firstLine, file] = entries[within] as Entry;
    return { file, line: line - start + firstLine, index: at * BLOCK_FILES + within, start };
  }

  /** Splits a range of lines into one range for each file. */
  #split([from, to]: [number, number]): { file: string; lines: [number, number] }[] {
    const runs: { file: string; lines: [number, number] }[] = [];
    for (let end = to; end >= from; ) {
      const { file, line, start } = this.find(end) as Place;
      runs.push({ file, lines: [line - end + Math.max(from, start), line] });
      end = start - 1;
    }
    return runs.reverse();
  }

  /** Gives a reject, a skip or a warning its file, and its line in that file. */
  own<T extends { line?: number }>(item: T): T & { file?: string } {
    const place = this.find(item.line);
    return place ? { file: place.file, ...item, line: place.line } : item;
  }

  explain(error: unknown): unknown {
    if (!(error instanceof CopyError) || error.file !== undefined) return error;
    if (error.storedLines) {
      const runs = error.storedLines.flatMap((run) => this.#split(run));
      error.message = error.message.replace(/\b1\d{12}\b/g, (text) => {
        const place = this.find(Number(text));
        return place ? `${place.line} of ${place.file}` : text;
      });
      return Object.assign(error, {
        storedFiles: runs.map(({ file }) => file),
        storedLines: runs.map(({ lines }) => lines),
      });
    }
    const line = error.line ?? Number(/\bline (1\d{12})\b/.exec(error.message)?.[1] ?? 0);
    const place = this.find(line);
    if (!place) return error;
    for (let one: unknown = error; one instanceof CopyError; one = one.cause) {
      one.message = one.message.replace(`line ${line}`, `line ${place.line}`);
      if (one.line === line) Object.assign(one, { line: place.line });
    }
    return errorInFile(place.file, Object.assign(error, { line: place.line }));
  }
}
