// The --rejects file, and the command that imports it once it is corrected.
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { describeProblem } from '../base/problem.js';
import type { FileDialect } from '../formats/file-dialect.js';
import type { Reject } from '../transfer/import/options.js';
import { type Input, type Output, openOutput } from './files.js';
import { UsageError } from './flags.js';
import type { SourceFile } from './import-sources.js';
import { flagFor, plural, say, withFlagNames } from './messages.js';

const SHOWN_REJECTS = 10;

/** The rejects file that was written last. The others are closed, to save file handles. */
let openRejects: Output | undefined;

/** The header and the bad records, as they were and with nothing added, so that they can be imported in turn. */
export class RejectsFile {
  count = 0;
  readonly #output: Output | undefined;
  #header = '';
  #isBegun = false;

  /** `place` names a file that is one of several. */
  constructor(
    output: Output | undefined,
    readonly place = '',
    readonly path?: string,
  ) {
    this.#output = output;
  }

  static async open(path: string | undefined, signal: AbortSignal, input: Input, place: string): Promise<RejectsFile> {
    if (path !== undefined && place) await mkdir(dirname(path), { recursive: true });
    const output = path === undefined ? undefined : await openOutput(path, signal, input);
    await output?.suspend();
    return new RejectsFile(output, place, path);
  }

  begin(header: string): void {
    if (this.#output && !this.#isBegun) this.#header = header;
  }

  async #write(text: string): Promise<void> {
    if (openRejects !== this.#output) await openRejects?.suspend();
    openRejects = this.#output;
    const first = this.#isBegun ? '' : this.#header;
    this.#isBegun = true;
    await this.#output?.write(first + text);
  }

  async add(reject: Reject): Promise<void> {
    if (this.count++ < SHOWN_REJECTS)
      say(`${this.place}rejected ${describeProblem({ ...reject, reason: withFlagNames(reject.message) })}`);
    await this.#write(reject.text + (/\r\n?$/.exec(this.#header)?.[0] ?? '\n'));
  }

  /** With no rejects the file is still written, so that an older one cannot pass for this run's. */
  async finish(): Promise<void> {
    if (this.count > SHOWN_REJECTS) say(`and ${plural(this.count - SHOWN_REJECTS, 'more bad row')}`);
    await this.#write('');
    await this.#output?.finish();
  }

  async discard(): Promise<void> {
    await this.#output?.discard();
  }
}

/**
 * Several files may have other headers and dialects, so --rejects is then a folder, with a file for each. Of a file's
 * own folders only its partitions' are kept. Those have an = in them, so none leads out of the folder.
 */
export function rejectsPaths(folder: string, all: readonly SourceFile[]): string[] {
  if (folder === '-') throw new UsageError('with several files, --rejects is a folder');
  const taken = new Set<string>();
  return all.map(({ label, hasPartitions }, at) => {
    const parts = label.split(/[/\\]/);
    let name = (parts.pop() as string)
      .replace(/\.(gz|zst|zip)$/i, '')
      .replace(/\.(xls[xm]|parquet|arrows?|feather)$/i, '.csv')
      .replace(/\.json$/i, '.ndjson')
      .replace(/^\.*$/, 'rejects');
    const place = join(folder, ...parts.filter((part) => hasPartitions && /.=/.test(part)));
    while (taken.has(join(place, name).toLowerCase())) name = `${at + 1}-${name}`;
    taken.add(join(place, name).toLowerCase());
    return join(place, name);
  });
}

// These concern the first file or the first run alone. A URL or a setting may hold a secret, and is not printed.
const NOT_REPEATED =
  /^--(create|truncate|replace|allow-empty|delete-missing|delete-where|delete-max|changes|rebuild-indexes|parallel|names|type|rejects|max-rejects|json|sheet|entry|path|encoding|skip-lines|skip-footer|url|proxy|setting|ledger|commit-every|schema|http-header)$/;

function shellWord(word: string): string {
  if (word === '\t') return 'tab';
  return /^[\w%+,./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

type FlagValue = string | boolean | string[];

/**
 * The command that imports the rejects file. It repeats flags such as --set, --map and --on-conflict, without which it
 * would store something else than the first import.
 */
export function retryCommand(
  path: string,
  table: string,
  flags: Record<string, FlagValue>,
  dialect: FileDialect,
): string {
  // The rejects of a workbook, Parquet, Arrow or a JSON document are CSV or NDJSON.
  const format = dialect.format ?? flags.format;
  const entries = [...Object.entries(dialect), ...Object.entries({ ...flags, format })].filter(
    ([, value]) => value !== undefined,
  );
  const byFlag = new Map(entries.map(([name, value]) => [flagFor(name), value as FlagValue]));
  const words = [...byFlag]
    .filter(([flag]) => !NOT_REPEATED.test(flag))
    .flatMap(([flag, value]) => (typeof value === 'boolean' ? [flag] : [value].flat().flatMap((one) => [flag, one])));
  const hidden = ['url', 'proxy', 'setting'].filter((name) => name in flags).map((name) => `--${name} ...`);
  return ['pgcopy import', ...[path, table, ...words].map(shellWord), ...hidden].join(' ');
}
