// `pgcopy import --ledger`, which commits as it goes. A run may resume an earlier one, so it appends to the rejects files.
import { appendFile, mkdir, open } from 'node:fs/promises';
import { dirname, normalize } from 'node:path';
import { ignore } from '../base/async.js';
import type { Connection } from '../drivers/connection.js';
import type { FileDialect } from '../formats/file-dialect.js';
import type { ImportFilesResult } from '../transfer/import/files/named-source.js';
import { importWithLedger } from '../transfer/import/ledger/index.js';
import { importOneWithLedger } from '../transfer/import/ledger/one-file.js';
import type { ImportFileOptions } from '../transfer/import/options.js';
import { type Input, type Output, refuseToOverwrite } from './files.js';
import { UsageError } from './flags.js';
import { isUrl } from './http.js';
import type { SourceFile } from './import-sources.js';
import { RejectsFile } from './rejects.js';

/** Holds the rejects until their transaction is about to commit, so that those of a failed part are not written twice. */
class AppendedRejects implements Output {
  readonly isLive = false;
  header = '';
  #held: (Uint8Array | string)[] = [];
  #isBegun = false;

  constructor(readonly path: string) {}

  async write(text: Uint8Array | string): Promise<void> {
    this.#held.push(text);
  }

  async #start(length: number): Promise<Buffer> {
    const file = await open(this.path).catch(ignore);
    const read = await file?.read(Buffer.alloc(length), 0, length, 0).finally(() => file.close());
    return read ? read.buffer.subarray(0, read.bytesRead) : Buffer.alloc(0);
  }

  async flush(): Promise<void> {
    let bytes = Buffer.concat(this.#held.splice(0).map((text) => Buffer.from(text)));
    if (bytes.length === 0) return;
    if (!this.#isBegun) {
      const header = Buffer.from(this.header);
      const start = await this.#start(header.length);
      if (start.equals(header)) bytes = bytes.subarray(header.length);
      else if (start.length > 0) throw new Error(`${this.path} has rejects with another header: move it away first`);
      await mkdir(dirname(this.path), { recursive: true });
      this.#isBegun = true;
    }
    await appendFile(this.path, bytes, { flush: true });
  }

  async suspend(): Promise<void> {}
  async finish(): Promise<void> {}
  async discard(): Promise<void> {}
}

export interface LedgerFile extends SourceFile {
  open(): Promise<Input>;
  size: number | undefined;
  /** Standard input or a pipe, whose name says nothing of its content. */
  isNameless: boolean;
  rejects: RejectsFile;
  output: AppendedRejects | undefined;
  dialect?: FileDialect;
}

export interface LedgerSetup {
  badPaths: readonly (string | undefined)[];
  several: boolean;
  open(path: string, label: string): Promise<Input>;
}

export async function ledgerFiles(
  all: readonly SourceFile[],
  setup: LedgerSetup,
  dryRun: boolean,
): Promise<LedgerFile[]> {
  if (new Set(all.map(({ table }) => table)).size > 1) throw new UsageError('--ledger loads one table: name it');
  if (setup.badPaths.includes('-')) throw new UsageError('with --ledger, --rejects is a file or a folder');
  const files: LedgerFile[] = [];
  for (const [at, file] of all.entries()) {
    const openFile = async () => file.input ?? setup.open(file.path, file.label);
    const input = await openFile();
    const badPath = setup.badPaths[at];
    await refuseToOverwrite(badPath, input);
    const isNameless = file.path === '-' || input.stats?.isFile() === false;
    if (isNameless && all.length > 1) throw new UsageError('with --ledger, a pipe must be the only file');
    const output = badPath === undefined || dryRun ? undefined : new AppendedRejects(badPath);
    const label = isUrl(file.path) ? file.label : normalize(file.label);
    const rejects = new RejectsFile(output, setup.several ? `${label}: ` : '', badPath);
    files.push({ ...file, label, open: openFile, size: input.totalBytes, isNameless, rejects, output });
  }
  return files;
}

export async function loadWithLedger(
  db: Connection,
  files: readonly LedgerFile[],
  shared: ImportFileOptions,
): Promise<ImportFilesResult> {
  const first = files[0] as LedgerFile;
  const byName = new Map(files.map((file) => [file.label, file]));
  const named = (name = '') => byName.get(name) ?? first;
  const unwritten = new Set<AppendedRejects | undefined>();
  const isSized = files.every(({ size }) => size !== undefined);
  const options: ImportFileOptions = {
    ...shared,
    totalBytes: isSized ? files.reduce((sum, { size = 0 }) => sum + size, 0) : undefined,
    onHeader(header, name) {
      const { rejects, output } = named(name);
      rejects.begin(header);
      if (output) output.header = header;
    },
    onReject(reject) {
      unwritten.add(named(reject.file).output);
      return named(reject.file).rejects.add(reject);
    },
    onDialect: (found, name) => (named(name).dialect = found),
    ...first.options,
  };
  const hooks = {
    hasPartitions: files.some(({ hasPartitions }) => hasPartitions),
    async beforeCommit() {
      for (const output of unwritten) await output?.flush();
      unwritten.clear();
    },
  };
  if (first.isNameless) return importOneWithLedger(db, first.table, (await first.open()).source, options, hooks);
  const sources = files.map(({ label: name, open }) => ({ name, source: async () => (await open()).source }));
  return importWithLedger(db, first.table, sources, options, hooks);
}
