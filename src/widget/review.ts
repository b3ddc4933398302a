// One file before its import: what the person has chosen for it, and how it then reads.
import { readRecords } from '../codec/records.js';
import type { Question } from '../schema/question.js';
import type { Destination } from './destination.js';
import type { Suspect } from './doubts.js';
import type { Memory, Place, Targets } from './memory.js';
import { type Choices, type Reading, readFile } from './reading.js';
import { oneLine } from './text.js';

/** In the order in which they are shown and asked. */
export const OPTIONS = ['encoding', 'delimiter', 'header', 'skipLines', 'skipFooter', 'dateOrder', 'decimal'] as const;

export type Option = (typeof OPTIONS)[number] | Question['option'];

export interface Surroundings {
  destination: Destination;
  memory: Memory;
  place: Omit<Place, 'headings'>;
  suspect: Suspect | undefined;
}

const TOP_ROWS = 20;
const TOP_CHARACTERS = 40;

export class Review {
  reading: Reading | undefined;
  /** A question stays in view once it is answered. */
  asked: Question[] = [];
  /** The file's first rows, titles included, among which the person can pick the headings. */
  top: { line: number; text: string }[] = [];
  /** Those that `reading` shows. */
  #readChoices: Choices;
  /** The matches from before the person began on one column. */
  #matching: { index: number; before: Targets } | undefined;

  /** `origin` is there if the widget wrote the file: its first column then has each row's line in the person's own. */
  constructor(
    readonly file: File,
    readonly surroundings: Surroundings,
    public choices: Choices,
    readonly origin?: 'whole file' | 'bad rows',
  ) {
    this.#readChoices = choices;
  }

  /** The reading is behind the choices. */
  get isStale(): boolean {
    return this.choices !== this.#readChoices;
  }

  get canSend(): boolean {
    const { reading } = this;
    if (!reading || this.isStale) return false;
    return reading.questions.length + reading.missing.length === 0 && reading.targets.some(Boolean);
  }

  /** As chosen, even while the reading is behind. */
  get targets(): Targets {
    const [chosen, read = []] = [this.choices.targets, this.reading?.targets];
    return chosen?.length === read.length ? chosen : read;
  }

  /** Matches made by hand that no longer fit, since the file now splits into other columns. */
  get lostMatches(): boolean {
    return !!this.choices.targets && !this.isStale && this.reading?.matchedBy !== 'hand';
  }

  async read(signal: AbortSignal, thorough = true): Promise<void> {
    const { file, choices, surroundings } = this;
    const { memory, place } = surroundings;
    const recall = (headings: readonly string[]) => memory.recall({ ...place, headings });
    const reading = await readFile({ ...surroundings, file, choices, recall, signal, thorough });
    const top = thorough ? await this.#readTop(reading, signal).catch(() => []) : this.top;
    signal.throwIfAborted();
    const isOpen = ({ option }: Question) => reading.questions.some((question) => question.option === option);
    const answered = this.asked.filter((one) => choices.dialect[one.option] !== undefined && !isOpen(one));
    const rank = ({ option }: Question) => (OPTIONS as readonly string[]).indexOf(option);
    this.asked = [...answered, ...reading.questions].sort((a, b) => rank(a) - rank(b));
    [this.reading, this.top, this.#readChoices] = [reading, top, choices];
    if (reading.matchedBy === 'hand' && !this.origin) this.#remember(reading.targets);
  }

  async #readTop({ dialect }: Reading, signal: AbortSignal): Promise<Review['top']> {
    const top: Review['top'] = [];
    for await (const records of readRecords(this.file, { ...dialect, header: false, skipLines: 0 }, signal)) {
      for (const record of records.slice(0, TOP_ROWS - top.length)) {
        const text = 'text' in record ? record.text : record.cells.filter(Boolean).join(', ');
        top.push({ line: record.line, text: oneLine(text, TOP_CHARACTERS) });
      }
      if (top.length === TOP_ROWS) break;
    }
    return top;
  }

  /** Only headings tell one kind of file from another, and a first row that may be data is not for storing. */
  #remember(targets: Targets | undefined): void {
    const { reading, surroundings } = this;
    if (reading?.told.header === true)
      surroundings.memory.keep({ ...surroundings.place, headings: reading.names }, targets);
  }

  /** Back to the choices that could be read. */
  undo(): void {
    this.choices = this.#readChoices;
  }

  /** `undefined` leaves it to detection again. */
  answer(option: Option, value: string | number | boolean | undefined): void {
    const { [option]: _, ...others } = this.choices.dialect;
    const targets = this.reading?.matchedBy === 'memory' ? this.targets : this.choices.targets;
    this.#matching = undefined;
    // What was said of one sheet does not hold for another.
    if (option === 'sheet') this.choices = { dialect: { sheet: value as string } };
    else this.choices = { targets, dialect: value === undefined ? others : { ...others, [option]: value } };
  }

  /** A column can be filled only once, so it is taken from wherever it was, and given back if the arrow keys move on. */
  match(index: number, column: string | null): void {
    if (this.#matching?.index !== index) this.#matching = { index, before: this.targets };
    const targets = this.#matching.before.map((one) => (one === column ? null : one)).with(index, column);
    this.choices = { ...this.choices, targets };
  }

  forgetMatches(): void {
    this.#remember(undefined);
    this.#matching = undefined;
    this.choices = { dialect: this.choices.dialect };
  }
}
