// The file's first rows, with the table's column that each of its columns will fill.
import { html, nothing, type TemplateResult } from 'lit';
import { live } from 'lit/directives/live.js';
import { shortened } from '../bad-rows.js';
import type { Column } from '../destination.js';
import { flawOf } from '../explain.js';
import type { Reading } from '../reading.js';
import { scroller, type View } from './view.js';

const SHOWN_LINES = 3;
const SHOWN_CHARACTERS = 40;

function heading({ flow, words }: View, { names, missing }: Reading, index: number): TemplateResult {
  const name = shortened(names[index] || words.unnamed(index + 1), SHOWN_CHARACTERS);
  const chosen = flow.columns.find((column) => column.name === flow.targets[index]);
  const change = ({ target }: Event) => flow.match(index, (target as HTMLSelectElement).value || null);
  const option = (column: Column) =>
    html`<option value=${column.name} .selected=${live(column === chosen)}>${missing.some((one) => one.name === column.name) ? words.required(column.label) : column.label}</option>`;
  return html`<th scope="col" class=${chosen ? '' : 'ignored'}>
    <span class="name">${name}</span>
    <select part="select" aria-label=${words.importAs(name)} aria-describedby="about-${index}" @change=${change}>
      <option value="" .selected=${live(!chosen)}>${words.ignore}</option>
      ${flow.columns.map(option)}
    </select>
    <span class="about" id="about-${index}">${chosen?.description}</span>
  </th>`;
}

function problemOf({ problems }: Reading, column: Column | undefined, text: string | null | undefined) {
  if (column?.required && text === null) return { code: '23502', message: '' };
  return column && problems.find((one) => one.column === column.name && one.value === text);
}

function cell({ flow, words }: View, reading: Reading, column: Column | undefined, text: string | null | undefined) {
  const [shown, problem] = [shortened(text ?? '', SHOWN_CHARACTERS), problemOf(reading, column, text)];
  if (!problem) return html`<td class=${column ? '' : 'ignored'}>${shown}</td>`;
  return html`<td class="bad" part="bad-cell">${shown} <span class="flaw">${flawOf(words, flow.columns, problem)}</span></td>`;
}

export function previewView(view: View, reading: Reading): TemplateResult {
  const { flow, words } = view;
  const columns = reading.targets.map((name) => flow.columns.find((column) => column.name === name));
  const table = html`<table part="preview">
    <thead><tr>${columns.map((_, index) => heading(view, reading, index))}</tr></thead>
    <tbody>${reading.rows.map((row) => html`<tr>${columns.map((column, index) => cell(view, reading, column, row[index]))}</tr>`)}</tbody>
  </table>`;
  // A record that cannot be split into its cells has no row in the table.
  const lines = reading.problems.filter(({ value }) => value === undefined).slice(0, SHOWN_LINES);
  const list = lines.map(
    (problem) => html`<li>${words.badLine(problem.line ?? 0, flawOf(words, flow.columns, problem))}</li>`,
  );
  // A marked cell may be scrolled out of sight.
  const marked = columns.filter((column, index) => reading.rows.some((row) => problemOf(reading, column, row[index])));
  if (marked.length) list.unshift(html`<li>${words.badCells(marked.map((column) => column?.label ?? ''))}</li>`);
  return html`${scroller(words.preview, table)}${list.length ? html`<ul class="flaws">${list}</ul>` : nothing}`;
}
