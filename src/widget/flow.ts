// The steps that a person takes, and the state between them. It knows nothing of how that is drawn.
import { untilAborted } from '../base/async.js';
import { CopyError, messageOf } from '../base/error.js';
import type { Question } from '../schema/question.js';
import type { ImportResult } from '../transfer/import/options.js';
import type { Progress } from '../transfer/options.js';
import type { Completion, UploadSettings } from './api.js';
import { BadRows } from './bad-rows.js';
import { type Column, columnsOf, labelled, send, templateOf } from './destination.js';
import { type Choices, headerKey, OPTIONS, type Option, type Reading, readFile, type Setting } from './reading.js';

export interface FlowHost {
  readonly settings: UploadSettings;
  changed(): void;
  tell(name: 'progress' | 'error' | 'complete', detail: Progress | CopyError | Completion): void;
  save(file: Blob, name: string): void;
}

export interface Sending {
  name: 'sending';
  dryRun: boolean;
  startedAt: number;
  progress: Progress;
}

export interface Done {
  name: 'done';
  dryRun: boolean;
  result: ImportResult;
  badRows: BadRows;
}

export type Step = { name: 'choosing' | 'reading' | 'reviewing' } | Sending | Done;

export type Notice =
  { error: CopyError; fileName: string; retry(): void } | { said: 'cancelled' | 'oneFile' | 'notThatWay' };

const PROGRESS_EVERY_MS = 100;
const SECOND_LOOK_MS = 100;
const COLUMNS_FRESH_MS = 60_000;

export class Flow {
  step: Step = { name: 'choosing' };
  notice: Notice | undefined;
  columns: Column[] = [];
  file: File | undefined;
  reading: Reading | undefined;
  /** A question stays in view once it is answered. */
  asked: Question[] = [];
  choices: Choices = { dialect: {}, targets: new Map() };
  onError: 'stop' | 'reject' = 'stop';
  /** The reading is behind the choices. */
  stale = false;
  readonly #host: FlowHost;
  #work = new AbortController();
  /** Those that `reading` shows. */
  #readChoices = this.choices;
  /** The matches from before the person began on one column. */
  #matching: { index: number; before: Reading['targets'] } | undefined;
  /** How the last file's numbers and dates were read, which its few bad rows may not show again. */
  #habits: { key: string; dialect: Choices['dialect'] } | undefined;
  #expected: { columns: Promise<Column[] | undefined>; at: number } | undefined;

  constructor(host: FlowHost) {
    this.#host = host;
  }

  get canSend(): boolean {
    const { reading, stale } = this;
    return (
      !!reading && !stale && reading.questions.length + reading.missing.length === 0 && reading.targets.some(Boolean)
    );
  }

  /** As chosen, even while the reading is behind. */
  get targets(): Reading['targets'] {
    const { names = [], targets = [] } = this.reading ?? {};
    return this.choices.targets.get(headerKey(names)) ?? targets;
  }

  #set(change: Partial<Flow>): void {
    Object.assign(this, change);
    this.#host.changed();
  }

  /** Ends the work before it. After a failure, `fallback` is where the person finds themselves. */
  async #attempt(
    work: (signal: AbortSignal) => Promise<void>,
    fallback: Partial<Flow>,
    retry: () => void,
  ): Promise<void> {
    this.#work.abort();
    const current = new AbortController();
    this.#work = current;
    this.#set({ notice: undefined });
    try {
      await work(current.signal);
    } catch (cause) {
      if (current !== this.#work) return;
      if (cause === current.signal.reason) return this.#set({ ...fallback, notice: { said: 'cancelled' } });
      const error =
        cause instanceof CopyError ? cause : new CopyError(messageOf(cause), { code: 'CALLBACK_FAILED', cause });
      this.#set({ ...fallback, notice: { error, fileName: this.file?.name ?? '', retry } });
      this.#host.tell('error', error);
    }
  }

  async #read(file: File, signal: AbortSignal, thorough = true): Promise<void> {
    const reading = await readFile(file, this.columns, this.choices, signal, thorough);
    signal.throwIfAborted();
    this.#readChoices = this.choices;
    const standing = this.asked.filter(({ option }) => this.choices.dialect[option] !== undefined);
    const asked = [...standing, ...reading.questions].sort(
      (a, b) => OPTIONS.indexOf(a.option as Setting) - OPTIONS.indexOf(b.option as Setting),
    );
    this.#set({
      reading,
      asked,
      stale: false,
      step: this.step.name === 'reviewing' ? this.step : { name: 'reviewing' },
    });
  }

  get #freshColumns(): Promise<Column[] | undefined> | undefined {
    const expected = this.#expected;
    return expected && performance.now() - expected.at < COLUMNS_FRESH_MS ? expected.columns : undefined;
  }

  /** A person takes seconds to find their file, in which the table's columns can come. */
  expectFile(): void {
    if (this.#freshColumns) return;
    const columns = columnsOf(this.#host.settings, AbortSignal.timeout(COLUMNS_FRESH_MS)).catch(() => undefined);
    this.#expected = { columns, at: performance.now() };
  }

  async #takeColumns(signal: AbortSignal): Promise<Column[]> {
    const early = this.#freshColumns;
    this.#expected = undefined;
    return (await untilAborted(early, signal)) ?? columnsOf(this.#host.settings, signal);
  }

  open(files: readonly File[], dialect: Choices['dialect'] = {}): void {
    const [file] = files;
    if (!file || this.step.name === 'sending') return;
    if (files.length > 1) {
      this.#set({ notice: { said: 'oneFile' } });
      return;
    }
    const work = async (signal: AbortSignal) => {
      this.#set({
        file,
        reading: undefined,
        asked: [],
        choices: { targets: this.choices.targets, dialect },
        step: { name: 'reading' },
      });
      this.columns = await this.#takeColumns(signal);
      this.#matching = undefined;
      await this.#inheritHabits(file, signal);
      await this.#read(file, signal, false);
      // The preview is up. A first accent far down the file may still raise a question.
      await new Promise((resolve) => setTimeout(resolve, SECOND_LOOK_MS));
      await this.#read(file, signal);
    };
    this.#attempt(work, { step: { name: 'choosing' } }, () => this.open(files, dialect));
  }

  /** A corrected file keeps them, unless its own values say otherwise. */
  async #inheritHabits(file: File, signal: AbortSignal): Promise<void> {
    if (!this.#habits) return;
    const { key, dialect: earlier } = this.#habits;
    const { names, dialect: own } = await readFile(file, this.columns, this.choices, signal, false);
    if (headerKey(names) !== key) return;
    const unsettled = (['decimal', 'dateOrder'] as const).filter((option) => earlier[option] && !own[option]);
    const inherited = Object.fromEntries(unsettled.map((option) => [option, earlier[option]]));
    this.choices = { ...this.choices, dialect: { ...inherited, ...this.choices.dialect } };
  }

  #choose(choices: Choices): void {
    this.#set({ choices, stale: true });
    const work = (signal: AbortSignal) =>
      this.#read(this.file as File, signal).catch((error) => {
        if (signal.aborted || error?.code === 'SOURCE_FAILED') throw error;
        this.#set({ choices: this.#readChoices, stale: false, notice: { said: 'notThatWay' } });
      });
    this.#attempt(work, { choices: this.#readChoices, stale: false }, () => this.#choose(choices));
  }

  /** `undefined` leaves it to detection again. */
  answer(option: Option, value: string | boolean | undefined): void {
    const { [option]: _, ...others } = this.choices.dialect;
    const { targets, byPosition: kept } = this.choices;
    const byHand = targets.get(headerKey(this.reading?.names ?? [])) ?? kept;
    const byPosition = option === 'delimiter' || option === 'header' ? undefined : byHand;
    this.#matching = undefined;
    this.#choose({ targets, byPosition, dialect: value === undefined ? others : { ...others, [option]: value } });
  }

  /** A column can be filled only once, so it is taken from wherever it was, and given back if the arrow keys move on. */
  match(index: number, column: string | null): void {
    if (this.#matching?.index !== index) this.#matching = { index, before: this.targets };
    const after = this.#matching.before.map((one) => (one === column ? null : one)).with(index, column);
    const key = headerKey(this.reading?.names ?? []);
    this.#choose({ ...this.choices, targets: new Map(this.choices.targets).set(key, after) });
  }

  /** For new `fields`. The matches stay as they are. */
  relabel(): void {
    this.columns = labelled(this.columns, this.#host.settings.fields);
    this.#expected = undefined;
  }

  chooseOnError(onError: Flow['onError']): void {
    this.#set({ onError });
  }

  send(dryRun: boolean): void {
    const { file, reading } = this;
    if (!file || !reading || !this.canSend || this.step.name === 'sending') return;
    const work = async (signal: AbortSignal) => {
      const badRows = new BadRows(reading, this.columns);
      const progress = { bytes: 0, totalBytes: file.size, rows: 0, rejected: 0 };
      const step: Sending = { name: 'sending', dryRun, startedAt: performance.now(), progress };
      this.#set({ step });
      const result = await send(this.#host.settings, file, {
        dialect: reading.told,
        columns: reading.targets,
        // A check is for finding every problem.
        onError: dryRun ? 'reject' : this.onError,
        dryRun,
        signal,
        onReject: (reject) => badRows.add(reject),
        onProgress: this.#progressListener(step),
      });
      this.#habits = result.rejected ? { key: headerKey(badRows.names), dialect: reading.dialect } : undefined;
      if (this.step === step) this.#set({ step: { name: 'done', dryRun, result, badRows } });
      this.#host.tell('complete', { result, fileName: file.name, dryRun });
    };
    this.#attempt(work, { step: { name: 'reviewing' } }, () => this.send(dryRun));
  }

  #progressListener(step: Sending): (progress: Progress) => void {
    let shownAt = -Infinity;
    return (progress) => {
      if (performance.now() - shownAt < PROGRESS_EVERY_MS && progress.bytes !== progress.totalBytes) return;
      shownAt = performance.now();
      step.progress = progress;
      this.#host.changed();
      this.#host.tell('progress', progress);
    };
  }

  /** Too late for an import that is committing, which then completes. */
  cancel(): void {
    if (this.step.name === 'sending') this.#work.abort();
  }

  back(): void {
    this.#set({ step: { name: 'reviewing' } });
  }

  /** With `forget`, the matches of columns go too, as they must for another table. */
  reset(forget = false): void {
    this.#work.abort();
    this.#work = new AbortController();
    this.#expected = undefined;
    if (forget) this.#habits = undefined;
    const choices = { dialect: {}, targets: forget ? new Map() : this.choices.targets };
    this.#set({ step: { name: 'choosing' }, notice: undefined, file: undefined, reading: undefined, choices });
  }

  saveTemplate(): void {
    const { settings } = this.#host;
    const work = async (signal: AbortSignal) =>
      this.#host.save(templateOf(await columnsOf(settings, signal)), `${settings.table}.csv`);
    this.#attempt(work, {}, () => this.saveTemplate());
  }
}
