import { Warnings } from '../../../base/warnings.js';
import { joinChecksums } from '../../../core/stateless.js';
import type { ImportFilesResult } from '../files/named-source.js';
import type { ImportResult } from '../options.js';
import type { Content } from './ledger-table.js';

const COUNTS = ['read', 'loaded', 'updated', 'rejected', 'skipped', 'unchanged', 'deleted'] as const;

/** What one run has committed. */
export class Totals {
  readonly counts = { read: 0, loaded: 0, updated: 0, rejected: 0, skipped: 0, unchanged: 0, deleted: 0 };
  readonly files = { loaded: 0, skipped: 0 };
  /** The warnings about the options. */
  readonly warnings = new Warnings();
  /** For progress, which counts the skipped files too. */
  passedBytes = 0;
  readonly #ofFiles: ImportResult['warnings'] = [];
  readonly #byWire = { text: 0, binary: 0 };
  #content: Content = { bytes: 0, crc32c: 0 };

  addPart(result: ImportResult): void {
    for (const name of COUNTS) this.counts[name] += result[name];
    this.#byWire[result.wire] += result.read;
  }

  addFile({ bytes, crc32c }: Content, isLoaded: boolean, warnings: ImportResult['warnings'] = []): void {
    this.passedBytes += bytes;
    this.files[isLoaded ? 'loaded' : 'skipped']++;
    if (!isLoaded) return;
    this.#content = { bytes: this.#content.bytes + bytes, crc32c: joinChecksums(this.#content.crc32c, crc32c, bytes) };
    for (const warning of warnings) {
      const earlier = this.#ofFiles.find(({ code }) => code === warning.code);
      if (earlier) earlier.count += warning.count;
      else this.#ofFiles.push({ ...warning });
    }
  }

  get result(): ImportFilesResult {
    return {
      ...this.counts,
      ...this.#content,
      wire: this.#byWire.binary > this.#byWire.text ? 'binary' : 'text',
      warnings: [...this.warnings.list(), ...this.#ofFiles],
      files: this.files,
    };
  }
}
