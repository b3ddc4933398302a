// The list in which a person says what each unknown value of an enum or a look-up means.
import { html, nothing, type TemplateResult } from 'lit';
import { live } from 'lit/directives/live.js';
import { repeat } from 'lit/directives/repeat.js';
import { labelOf } from '../explain.js';
import { canCorrect, type Done } from '../run.js';
import { oneLine } from '../text.js';
import type { UnknownValue } from '../unknown-values.js';
import { onPage, pager } from './pager.js';
import { type View, valueIn } from './view.js';

const VALUE_CHARACTERS = 80;

function meaning({ flow, words }: View, { badRows }: Done, unknown: UnknownValue, index: number): TemplateResult {
  const { column, rows, goodRows, near, sent, meant = '' } = unknown;
  const heading = labelOf(flow.columns, column.name) ?? column.label;
  const id = `value-${index}`;
  const value = oneLine(unknown.value, VALUE_CHARACTERS);
  if (sent && rows + goodRows === 0)
    return html`<p class="muted">${words.wasMatched(heading, value, meant || sent)}</p>`;
  const match = (text: string) => flow.change(() => badRows.match(unknown, text));
  const typed = (event: Event) => match(valueIn(event));
  // The button goes with its click, so the field takes the focus.
  const link = (text: string, choice: string, label?: string) =>
    html`<button type="button" class="link" part="button link-button" aria-label=${label ?? nothing} @click=${({
      target,
    }: Event) => {
      (target as Element).parentElement?.querySelector<HTMLElement>('select, input')?.focus();
      match(choice);
    }}>${text}</button>`;
  const option = (choice: string) =>
    html`<option value=${choice} .selected=${live(choice === meant)}>${choice || words.undecided}</option>`;
  const list = badRows.unknown.choices.has(column.name) ? `choices-${badRows.columns.indexOf(column)}` : nothing;
  const control =
    column.choices && column.derived !== 'lookup'
      ? html`<select id=${id} part="select" @change=${typed}>${['', ...column.choices].map(option)}</select>`
      : html`<input id=${id} type="text" part="cell" list=${list} autocomplete="off" placeholder=${words.typeValue} .value=${live(meant)} @input=${typed} />`;
  return html`<label for=${id}>${words.means(heading, value, rows + goodRows)}</label>
    <div class="meaning">
      ${control}${meant ? link(words.undo, '', words.undoMatch(heading, value)) : nothing}
      ${near.filter((one) => one !== meant).map((one) => link(words.useValue(oneLine(one, VALUE_CHARACTERS)), one))}
    </div>`;
}

export function unknownValuesView(view: View, done: Done) {
  const { badRows, dryRun, result } = done;
  const { listed, choices } = badRows.unknown;
  if (listed.length === 0 || !canCorrect(done) || !(dryRun || result.rejected)) return nothing;
  const lists = badRows.columns.map(({ name }, at) =>
    choices.has(name)
      ? html`<datalist id="choices-${at}">${choices.get(name)?.map((one) => html`<option value=${one}></option>`)}</datalist>`
      : nothing,
  );
  return html`<div role="group" aria-labelledby="unknown" part="values">
    <h3 id="unknown">${view.words.unknownValues}</h3>
    <div class="values">${repeat(
      onPage(listed, badRows.valuesPlace.page),
      (one) => one,
      (one, index) => meaning(view, done, one, index),
    )}</div>
    ${pager(view, badRows.valuesPlace, listed.length)}${lists}
  </div>`;
}
