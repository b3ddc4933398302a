// Loads one file under a ledger, in one transaction or several. Each is an ordinary import that also writes the file's
// record.
import { ignore } from '../../../base/async.js';
import { CopyError, invalidOption } from '../../../base/error.js';
import { errorInFile } from '../../../base/problem.js';
import { Warnings } from '../../../base/warnings.js';
import { Owner } from '../../../core/owner.js';
import type { Lease } from '../../../drivers/lease.js';
import { Meter } from '../../../input/meter.js';
import { RANGES, type SourceReader } from '../../../input/source.js';
import { type Progress, progressReporter } from '../../options.js';
import type { TableName } from '../../sql.js';
import { Transaction } from '../../transaction.js';
import { asksForStage } from '../context.js';
import { type FilesHooks, filesJob } from '../files/job.js';
import type { QueuedFile } from '../files/queue.js';
import type { ImportFileOptions } from '../options.js';
import { type ImportJob, loadAll, TableImport } from '../run.js';
import type { ImportSource } from '../source.js';
import { CutReader } from './cut-reader.js';
import type { Content, FileRecord, LedgerTable } from './ledger-table.js';
import type { Totals } from './totals.js';

export interface LedgerHooks extends Pick<FilesHooks, 'hasPartitions'> {
  /** Every reject of the transaction has been reported by now. */
  beforeCommit?(): Promise<void>;
}

export interface LedgerRun {
  lease: Lease;
  table: TableName;
  /** Without `ledger` and `parallel`. */
  options: ImportFileOptions;
  hooks: LedgerHooks;
  ledger: LedgerTable;
  totals: Totals;
  /** Each transaction is only a savepoint, in the caller's or in a dry run's. */
  nested: boolean;
}

export const refuseSelfReference = () =>
  invalidOption(
    'commitEvery does not go with a table that refers to itself: a row may come before the one that it needs',
    'Leave commitEvery out, or add the foreign key after the load.',
  );

export function asSource(chunks: SourceReader): AsyncIterable<Uint8Array> {
  async function* read() {
    try {
      for (let chunk = await chunks.read(); chunk; chunk = await chunks.read()) yield chunk;
    } finally {
      chunks.close();
    }
  }
  return Object.assign(read(), { [RANGES]: chunks.ranges });
}

export class FileRun {
  readonly #run: LedgerRun;
  readonly #file: QueuedFile;
  readonly #warnings = new Warnings();
  /** The latest record that is known to be committed. */
  #record: FileRecord | undefined;
  /** These outlive each transaction. */
  #open: { owner: Owner; job: ImportJob; source: ImportSource; cuts: boolean } | undefined;
  #reader: CutReader | undefined;
  #transaction: Transaction | undefined;

  constructor(run: LedgerRun, file: QueuedFile, record: FileRecord | undefined) {
    this.#run = run;
    this.#file = file;
    this.#record = record;
  }

  /** How many rows of a partly loaded file are committed. */
  get rowsDone(): number {
    return this.#record?.position?.rows ?? 0;
  }

  async run(): Promise<void> {
    try {
      while (!this.#record?.content) {
        const [transaction, record] = await this.#claim();
        if (record.content) await transaction.rollBack();
        else if (await this.#loadPart(transaction, record)) return;
      }
      await this.#skip(this.#record.content);
    } catch (error) {
      const isPlaced = error instanceof CopyError && error.file !== undefined;
      throw isPlaced || error === this.#run.options.signal?.reason ? error : errorInFile(this.#file.name, error);
    } finally {
      await this.#transaction?.rollBack();
      this.#open?.source.close();
      this.#open?.owner.releaseAll();
      this.#file.chunks.close();
    }
  }

  async #claim(): Promise<[Transaction, FileRecord]> {
    const { lease, ledger, options, nested } = this.#run;
    for (;;) {
      const transaction = new Transaction(lease);
      this.#transaction = transaction;
      try {
        const record = await transaction.begin(options.settings, async () => {
          // Two runs on different files would deadlock on the same keys, miss each other's rows, or add the same column.
          if (asksForStage(options) || options.addColumns) await ledger.lockAllFiles();
          return ledger.claim(this.#file.name);
        });
        this.#record = record;
        return [transaction, record];
      } catch (error) {
        // Above READ COMMITTED, this says that another run has just committed. A new snapshot will show how much.
        if (nested || (error as CopyError)?.code !== '40001') throw error;
        await transaction.rollBack();
      }
    }
  }

  #changed(message: string): CopyError {
    const hint = `If these are other rows, give the file another name. To load it again, delete its rows, and run: ${this.#run.ledger.deleteSql(this.#file.name)}`;
    return new CopyError(message, { code: 'FILE_CHANGED', hint });
  }

  #progress(): (progress: Progress) => unknown {
    const { options, totals } = this.#run;
    return ({ bytes, rows, rejected, ...rest }) =>
      options.onProgress?.({
        file: this.#file.name,
        ...rest,
        bytes: totals.passedBytes + bytes,
        rows: totals.counts.read + rows,
        rejected: totals.counts.rejected + rejected,
      });
  }

  #reporter(meter: Meter): () => void {
    const report = progressReporter({ ...this.#run.options, onProgress: this.#progress() }, this.#run.lease);
    return () => report(meter.bytes, 0);
  }

  async #skip(recorded: Content): Promise<void> {
    const meter = this.#open?.source.meter ?? new Meter();
    const report = this.#reporter(meter);
    // Where another run has finished a file that this one began, only its reader can go on.
    const rest = this.#reader?.part(Infinity);
    while (rest ? await rest.next() : meter.count(await this.#file.chunks.read())) report();
    if (meter.bytes !== recorded.bytes || meter.crc32c !== recorded.crc32c)
      throw this.#changed('a file of this name was loaded before, and its content was different');
    await this.#end(recorded, !!this.#reader);
  }

  async #end(content: Content, isLoaded: boolean): Promise<void> {
    // Once more, to give the file's own lines to the warnings that the parts have added.
    await this.#open?.source.finish?.();
    this.#run.totals.addFile(content, isLoaded, this.#warnings.list());
  }

  async #openFile({ position }: FileRecord) {
    const { lease, table, options: given, hooks } = this.#run;
    const { name, chunks } = this.#file;
    // This option also has the cells come as text, so that their checksum does not depend on the other options.
    const commitEvery = given.commitEvery ?? (position && Infinity);
    const options = { ...given, commitEvery, onProgress: given.onProgress && this.#progress() };
    const job = filesJob(table, [{ name, source: asSource(chunks) }], options, hooks);
    const owner = new Owner();
    const context = { lease, owner, options: job.options, warnings: this.#warnings, background: new Map() };
    return { owner, job, source: await job.openSource(context), cuts: commitEvery !== undefined };
  }

  /** Loads and commits one part of the file. Returns whether that was the last part. */
  async #loadPart(transaction: Transaction, before: FileRecord): Promise<boolean> {
    const { lease, options, hooks, ledger, totals } = this.#run;
    this.#open ??= await this.#openFile(before);
    const { job, source, cuts } = this.#open;
    const part: ImportSource = {
      meter: source.meter,
      appliesTimeRules: !!source.appliesTimeRules,
      finish: async () => (this.#reader?.ended === false ? undefined : source.finish?.()),
      close: ignore,
      open: async (matcher, target) => {
        if (!cuts) return source.open(matcher, target);
        if (options.commitEvery && target?.table.selfReferences) throw refuseSelfReference();
        this.#reader ??= new CutReader(await source.open(matcher, target));
        const position = before.position ?? { rows: 0, checksum: 0, styles: {} };
        if (await this.#reader.skipLoaded(position, this.#reporter(source.meter)))
          return this.#reader.part(options.commitEvery ?? Infinity);
        throw this.#changed(
          `its first ${position.rows} rows were loaded before, and have changed or are now read in another way`,
        );
      },
    };
    const one = new TableImport({
      ...job,
      options: { ...job.options, commitEvery: undefined } as ImportFileOptions,
      openSource: () => part,
      rejectedBefore: before.rejected,
    });
    let after = before;
    const finish = async () => {
      const { bytes, crc32c, rejected } = one.result;
      const position = this.#reader?.ended === false ? this.#reader.position : undefined;
      after = { rejected: before.rejected + rejected, ...(position ? { position } : { content: { bytes, crc32c } }) };
      await ledger.write(new Map([[this.#file.name, after]]));
      await hooks.beforeCommit?.();
    };
    await loadAll(lease, [one], { signal: options.signal }, transaction, { finish });
    this.#record = after;
    totals.addPart(one.result);
    for (const { code, message, ...place } of one.result.warnings)
      if (code !== 'UNKNOWN_OPTION') this.#warnings.add(code, message, place);
    if (after.content) await this.#end(after.content, true);
    return !!after.content;
  }
}
