// How the file is read. Each setting shows what was detected, until the person chooses.
import { html, nothing, type TemplateResult } from 'lit';
import { live } from 'lit/directives/live.js';
import type { Reading } from '../reading.js';
import { OPTIONS, type Review } from '../review.js';
import { type View, valueIn, warningsView } from './view.js';

type Setting = (typeof OPTIONS)[number];

const FOOTERS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10];

function labelsOf({ words }: View, { top }: Review, option: Setting): Map<string, string> {
  if (option === 'skipLines') return new Map(top.map(({ line, text }) => [String(line - 1), words.topRow(line, text)]));
  if (option === 'skipFooter') return new Map(FOOTERS.map((rows) => [String(rows), words.footerRows(rows)]));
  return new Map(Object.entries(words[`${option}s`]));
}

/** For a value that detection or an answer gave, and that is not on offer. */
function labelOfOther({ words }: View, option: Setting, value: string): string {
  if (option === 'skipLines') return words.topRow(Number(value) + 1, '');
  return option === 'skipFooter' ? words.footerRows(Number(value)) : value;
}

function parsed(option: Setting, value: string) {
  if (!value) return undefined;
  if (option === 'header') return value === 'true';
  return option === 'skipLines' || option === 'skipFooter' ? Number(value) : value;
}

function setting(view: View, review: Review, { dialect, questions }: Reading, option: Setting) {
  const { flow, words } = view;
  // A choice would be overruled.
  if (review.context.destination.terms.dialect[option] !== undefined) return nothing;
  if (dialect.format === 'xlsx' && (option === 'encoding' || option === 'delimiter')) return nothing;
  const isOpen = questions.some((question) => question.option === option);
  const found = option === 'skipFooter' ? 0 : isOpen ? '' : dialect[option];
  const current = String(review.choices.dialect[option] ?? found ?? '');
  const unchosen = isOpen ? words.undecided : words.automatic;
  const labels = new Map([
    ...(option === 'skipFooter' ? [] : [['', unchosen] as const]),
    ...labelsOf(view, review, option),
  ]);
  if (!labels.has(current)) labels.set(current, labelOfOther(view, option, current));
  function change(event: Event): void {
    const value = parsed(option, valueIn(event));
    flow.choose(() => review.answer(option, value));
  }
  return html`<div>
    <label for=${option}>${words[option]}</label>
    <select id=${option} part="select" @change=${change}>
      ${[...labels].map(([value, label]) => html`<option value=${value} .selected=${live(value === current)}>${label}</option>`)}
    </select>
  </div>`;
}

export function settingsView(view: View, review: Review, reading: Reading): TemplateResult {
  const { words } = view;
  return html`<div role="group" aria-labelledby="read-as">
    <h3 id="read-as">${words.readAs}</h3>
    <div class="settings" part="settings">${OPTIONS.map((option) => setting(view, review, reading, option))}</div>
    ${warningsView(view, reading.warnings)}
  </div>`;
}
