// The widget's state machine: choosing, reading, reviewing, sending and done. views/ draws it.
import { untilAborted } from '../base/async.js';
import { CopyError, messageOf } from '../base/error.js';
import type { Progress } from '../transfer/options.js';
import type { Completion, UploadSettings } from './api.js';
import { type Corrections, NO_CORRECTIONS, withRound } from './corrections.js';
import { type Column, type Destination, describe, labelled, NO_TERMS, templateOf } from './destination.js';
import { isOfRow } from './explain.js';
import { MatchMemory } from './memory.js';
import type { Choices } from './reading.js';
import { Review } from './review.js';
import { type Done, hasUnstoredWork, needsWholeFile, run, type Sending, sendingStep } from './run.js';
import type { EarlierFile } from './spelling-questions.js';
import type { Words } from './words.js';

export interface FlowHost {
  readonly settings: UploadSettings;
  words(): Words;
  changed(): void;
  emit(name: 'progress' | 'error' | 'complete', detail: Progress | CopyError | Completion): void;
  save(file: File): void;
  confirm(question: string): boolean;
}

export type Step = { name: 'choosing' | 'reading' } | { name: 'reviewing'; review: Review } | Sending | Done;

export type Notice =
  | { error: CopyError; retry(): void; wasCancelled: boolean }
  | { said: 'cancelled' | 'cancelledTooLate' | 'oneFile' | 'notThatWay' | 'stillBad' | 'askedLate' };

const SECOND_LOOK_MS = 100;
const COLUMNS_FRESH_MS = 60_000;
const TICK_MS = 1000;
const EARLIER_FILE_ROWS = 200;

export class Flow {
  step: Step = { name: 'choosing' };
  notice: Notice | undefined;
  fileName = '';
  onError: 'stop' | 'reject' = 'stop';
  /** An import of this file ended without word of its outcome. No later failure shows that nothing was stored. */
  mayBeStored = false;
  readonly #host: FlowHost;
  readonly #memory = new MatchMemory();
  #destination: Destination = { columns: [], terms: NO_TERMS };
  #work = new AbortController();
  #earlierFile: EarlierFile | undefined;
  #expected: { destination: Promise<Destination | undefined>; at: number } | undefined;

  constructor(host: FlowHost) {
    this.#host = host;
  }

  get columns(): readonly Column[] {
    return this.#destination.columns;
  }

  /** Whether leaving the page would cut an import off, or lose corrections. */
  get hasWorkToLose(): boolean {
    const { step } = this;
    return step.name === 'sending' || (step.name === 'done' && hasUnstoredWork(step));
  }

  #mayLeaveStep(): boolean {
    return this.step.name !== 'sending' && (!this.hasWorkToLose || this.#host.confirm(this.#host.words().discard));
  }

  #set(change: Partial<Flow>): void {
    Object.assign(this, change);
    this.#host.changed();
  }

  /** Aborts any earlier work, and runs `work`. After a failure, the widget returns to the step `fallback`. */
  async #attempt(work: (signal: AbortSignal) => Promise<void>, fallback: Step, retry: () => void): Promise<void> {
    this.#work.abort();
    const current = new AbortController();
    this.#work = current;
    this.#set({ notice: undefined });
    try {
      await work(current.signal);
    } catch (cause) {
      if (current !== this.#work) return;
      if (fallback.name === 'reviewing') fallback.review.undo();
      if (cause === current.signal.reason) return this.#set({ step: fallback, notice: { said: 'cancelled' } });
      const error =
        cause instanceof CopyError ? cause : new CopyError(messageOf(cause), { code: 'CALLBACK_FAILED', cause });
      const sent = this.step.name === 'sending' && 'review' in fallback ? fallback.review : undefined;
      const notice = { error, retry, wasCancelled: current.signal.aborted };
      if (sent?.raise(error)) this.#set({ step: { name: 'reviewing', review: sent }, notice: { said: 'askedLate' } });
      else this.#set({ step: fallback, notice, mayBeStored: this.mayBeStored || error.code === '08007' });
      this.#host.emit('error', error);
    }
  }

  get #freshDestination(): Promise<Destination | undefined> | undefined {
    const expected = this.#expected;
    return expected && performance.now() - expected.at < COLUMNS_FRESH_MS ? expected.destination : undefined;
  }

  /** Prefetches the table's columns while the person is finding their file. */
  expectFile(): void {
    if (this.#freshDestination) return;
    const destination = describe(this.#host.settings, AbortSignal.timeout(COLUMNS_FRESH_MS)).catch(() => undefined);
    this.#expected = { destination, at: performance.now() };
  }

  async #takeDestination(signal: AbortSignal): Promise<Destination> {
    const early = this.#freshDestination;
    this.#expected = undefined;
    return (await untilAborted(early, signal)) ?? describe(this.#host.settings, signal);
  }

  open(files: readonly File[], dialect: Choices['dialect'] = {}): void {
    const [file] = files;
    if (!file || !this.#mayLeaveStep()) return;
    if (files.length > 1) {
      this.#set({ notice: { said: 'oneFile' } });
      return;
    }
    const work = async (signal: AbortSignal) => {
      const mayBeStored = this.mayBeStored && file.name === this.fileName;
      this.#set({ fileName: file.name, mayBeStored, step: { name: 'reading' } });
      const destination = await this.#takeDestination(signal);
      this.#destination = destination;
      const { gateway = '', table = '' } = this.#host.settings;
      const context = { destination, memory: this.#memory, place: { gateway, table }, earlierFile: this.#earlierFile };
      const review = new Review(file, context, { dialect });
      await review.read(signal, false);
      this.#set({ step: { name: 'reviewing', review } });
      // The preview is up. What lies further down may still raise a question.
      await new Promise((resolve) => setTimeout(resolve, SECOND_LOOK_MS));
      await review.readFurther(signal);
      this.#host.changed();
    };
    this.#attempt(work, { name: 'choosing' }, () => this.open(files, dialect));
  }

  /** Changes a choice, and reads the file again. */
  choose(change: (review: Review) => void): void {
    const { step } = this;
    if (step.name !== 'reviewing') return;
    const work = async (signal: AbortSignal) => {
      change(step.review);
      await step.review.read(signal).catch((error) => {
        if (signal.aborted || error?.code === 'SOURCE_FAILED') throw error;
        step.review.undo();
        this.notice = { said: 'notThatWay' };
      });
      this.#host.changed();
      await step.review.readFurther(signal);
      this.#host.changed();
    };
    this.#attempt(work, step, () => this.choose(change));
  }

  /** For what needs no new reading: an edit, a page of the grid, or what to do with bad rows. */
  change(change: () => void): void {
    change();
    this.#host.changed();
  }

  /** For new `fields`. The matches stay as they are. */
  relabel(): void {
    this.#destination.columns = labelled(this.columns, this.#host.settings.fields);
    this.#expected = undefined;
  }

  async #run(
    review: Review,
    corrections: Corrections,
    dryRun: boolean,
    onError: Flow['onError'],
    signal: AbortSignal,
  ): Promise<void> {
    const host = this.#host;
    const step = sendingStep(dryRun, review.file.size);
    this.#set({ step });
    // Redraws on a timer too, since a stalled server sends no progress.
    const ticking = setInterval(() => host.changed(), TICK_MS);
    function onProgress(progress: Progress): void {
      host.changed();
      host.emit('progress', progress);
    }
    const job = { settings: host.settings, corrections, step, onError, signal, onProgress };
    const done = await run(review, job).finally(() => clearInterval(ticking));
    const { badRows, result } = done;
    const rows = badRows.rows.slice(0, EARLIER_FILE_ROWS).map((row) => badRows.cellsOf(row));
    if (this.step === step) {
      this.#earlierFile = { names: badRows.reading.names, spelling: badRows.reading.dialect, rows };
      this.#set({ step: done, mayBeStored: this.mayBeStored && dryRun });
      if (signal.aborted && !dryRun) this.#set({ notice: { said: 'cancelledTooLate' } });
    }
    host.emit('complete', { result, fileName: review.file.name, dryRun });
  }

  send(dryRun: boolean): void {
    const { step } = this;
    if (step.name !== 'reviewing' || !step.review.canSend) return;
    const work = (signal: AbortSignal) => this.#run(step.review, NO_CORRECTIONS, dryRun, this.onError, signal);
    this.#attempt(work, step, () => this.send(dryRun));
  }

  /** After a check, the whole file with the person's corrections. After an import, the corrected rows alone. */
  sendCorrected(): void {
    const { step } = this;
    if (step.name !== 'done') return;
    const work = async (signal: AbortSignal) => {
      const { review } = step;
      const corrections = withRound(step.corrections, step.badRows, !needsWholeFile(step));
      await this.#run(review, corrections, false, step.dryRun ? this.onError : 'reject', signal).catch(
        async (error) => {
          if (signal.aborted || !isOfRow(error)) throw error;
          await this.#run(review, corrections, true, 'reject', signal);
          this.#set({ notice: { said: 'stillBad' } });
        },
      );
    };
    this.#attempt(work, step, () => this.sendCorrected());
  }

  /** Too late for an import that is committing, which then completes. */
  cancel(): void {
    if (this.step.name === 'sending') this.#work.abort();
  }

  back(): void {
    const { step } = this;
    if (step.name !== 'done' || !this.#mayLeaveStep()) return;
    // Once its other rows are stored, the file is not for importing again.
    if (step.corrections.only) this.reset();
    else this.#set({ step: { name: 'reviewing', review: step.review }, notice: undefined });
  }

  chooseAnother(): void {
    if (this.#mayLeaveStep()) this.reset();
  }

  reset(): void {
    this.#work.abort();
    this.#work = new AbortController();
    this.#expected = undefined;
    this.#set({ step: { name: 'choosing' }, notice: undefined });
  }

  saveBadRows(): void {
    const { step } = this;
    if (step.name !== 'done') return;
    const work = async (signal: AbortSignal) => {
      const words = this.#host.words();
      const name = words.badRowsName(this.fileName.replace(/(\.\w{1,4}){1,2}$/, ''));
      const { downloadOf } = await import('./download.js');
      // A page's own words may still end the name as that of a CSV file.
      this.#host.save(await downloadOf(step, name.replace(/(\.csv|\.xlsx)?$/, '.xlsx'), words, signal));
    };
    this.#attempt(work, step, () => this.saveBadRows());
  }

  saveTemplate(): void {
    const { settings } = this.#host;
    const work = async (signal: AbortSignal) =>
      this.#host.save(templateOf((await describe(settings, signal)).columns, `${settings.table}.csv`));
    this.#attempt(work, this.step, () => this.saveTemplate());
  }
}
