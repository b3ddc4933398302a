// The state of the review step: one file, the person's choices for it, and how it reads under those choices.
import type { CopyError } from '../base/error.js';
import type { Question } from '../schema/question.js';
import type { Destination } from './destination.js';
import { type FileEnd, readEnd } from './file-end.js';
import type { MatchMemory, Place, Targets } from './memory.js';
import { type Choices, footerInRows, type Reading, readFile } from './reading.js';
import { readTop, type TopRow } from './shape.js';
import type { EarlierFile } from './spelling-questions.js';

/** In the order in which they are shown and asked. */
export const OPTIONS = ['encoding', 'delimiter', 'header', 'skipLines', 'skipFooter', 'dateOrder', 'decimal'] as const;

export type Option = (typeof OPTIONS)[number] | Question['option'];

export const SECOND_TABLE = Symbol('the second table');

export type Answer = string | number | boolean | typeof SECOND_TABLE;

export interface ReviewContext {
  destination: Destination;
  memory: MatchMemory;
  place: Omit<Place, 'headings'>;
  earlierFile: EarlierFile | undefined;
}

export class Review {
  reading: Reading | undefined;
  /** A question stays in view once it is answered. */
  asked: Question[] = [];
  /** The file's first rows, titles included, among which the person can pick the headings. */
  top: TopRow[] = [];
  /** The last rows, where the first do not reach them. They come after the reading. */
  end: FileEnd['rows'] = [];
  /** The questions that an import has raised, further down than the preview looks. */
  #raised: Question[] = [];
  #isThorough = false;
  /** The choices that `reading` was made with. */
  #readChoices: Choices;
  /** The matches from before the person began on one column. */
  #matching: { index: number; before: Targets } | undefined;

  constructor(
    readonly file: File,
    readonly context: ReviewContext,
    public choices: Choices,
  ) {
    this.#readChoices = choices;
  }

  /** Whether the choices have changed since the file was last read. */
  get isStale(): boolean {
    return this.choices !== this.#readChoices;
  }

  get canSend(): boolean {
    const { reading } = this;
    if (!reading || this.isStale) return false;
    return reading.questions.length + reading.missing.length === 0 && reading.targets.some(Boolean) && !reading.isEmpty;
  }

  /** The chosen targets, even while the reading is stale. */
  get targets(): Targets {
    const chosen = this.choices.targets;
    const read = this.reading?.targets ?? [];
    return chosen?.length === read.length ? chosen : read;
  }

  /** Matches made by hand that no longer fit, since the file now splits into other columns. */
  get lostMatches(): boolean {
    return !!this.choices.targets && !this.isStale && this.reading?.matchedBy !== 'hand';
  }

  async read(signal: AbortSignal, thorough = true): Promise<void> {
    const { file, choices, context } = this;
    const { memory, place } = context;
    const recall = (headings: readonly string[]) => memory.recall({ ...place, headings });
    const reading = await readFile({ ...context, file, choices, recall, signal, thorough });
    const top = await readTop(file, reading.dialect, signal);
    signal.throwIfAborted();
    this.reading = reading;
    this.top = top;
    this.end = [];
    this.#readChoices = choices;
    this.#isThorough = thorough;
    this.#ask(reading, this.#raised);
    if (reading.matchedBy === 'hand') this.#remember(reading.targets);
  }

  /** For when the preview is up: checks the encoding further down, and reads the file's end. */
  async readFurther(signal: AbortSignal): Promise<void> {
    if (!this.#isThorough && this.reading?.dialect.format === 'csv') await this.read(signal);
    const { reading } = this;
    if (!reading) return;
    const end = await readEnd(this.file, reading, this.context.destination, signal);
    signal.throwIfAborted();
    if (reading !== this.reading) return;
    this.end = end.rows;
    this.#ask(
      reading,
      end.questions.map((question) => footerInRows(question, reading.importDialect, this.#readChoices)),
    );
  }

  /** Whether the error of an import is a question, which is then asked. */
  raise({ question, line }: CopyError): boolean {
    const { reading } = this;
    if (!question || !reading || !this.#canAnswer(question)) return false;
    const raised = footerInRows({ line, ...question }, reading.importDialect, this.choices);
    this.#raised.push(raised);
    this.#ask(reading, [raised]);
    return true;
  }

  /** False if the grant fixes the option, and so would overrule an answer. */
  #canAnswer({ option }: Question): boolean {
    const { terms } = this.context.destination;
    return ({ zone: terms.zone, ...terms.dialect } as Choices['dialect'])[option] === undefined;
  }

  /** Of two questions about one option, the one with more choices has seen more of the file. */
  #ask(reading: Reading, more: readonly Question[]): void {
    const open = new Map<Option, Question>();
    for (const question of [...reading.questions, ...more].filter((one) => this.#canAnswer(one))) {
      const earlier = open.get(question.option);
      if (earlier && earlier.choices.length >= question.choices.length) continue;
      // What was read of a long file's end has no line numbers.
      const isSameRow = earlier?.example === question.example && question.line === undefined;
      open.set(question.option, isSameRow ? { ...earlier, choices: question.choices } : question);
    }
    reading.questions = [...open.values()];
    const answered = this.asked.filter((one) => this.answerTo(one) !== undefined && !open.has(one.option));
    const rank = ({ option }: Question) => (OPTIONS as readonly string[]).indexOf(option);
    this.asked = [...answered, ...reading.questions].sort((a, b) => rank(a) - rank(b));
  }

  answerTo({ option, secondTable }: Question): Answer | undefined {
    const { dialect } = this.choices;
    return secondTable !== undefined && dialect.skipLines === secondTable ? SECOND_TABLE : dialect[option];
  }

  /** Which of two tables to read takes two options. */
  answerQuestion(question: Question, answer: Answer): void {
    if (this.answerTo(question) === SECOND_TABLE) this.answer('skipLines', undefined);
    if (answer === SECOND_TABLE) this.answer('skipLines', question.secondTable);
    this.answer(question.option, answer === SECOND_TABLE ? undefined : answer);
  }

  /** Remembers the matches only for a file with a header, since its headings are the key. */
  #remember(targets: Targets | undefined): void {
    const { reading, context } = this;
    if (reading?.dialect.header === true) context.memory.keep({ ...context.place, headings: reading.names }, targets);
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
    // These options change which rows or cells are read, so an import's earlier questions may no longer apply.
    const keepsRows = !['sheet', 'skipLines', 'skipFooter', 'delimiter'].includes(option);
    this.#raised = this.#raised.filter((question) => keepsRows && question.option !== option);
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
