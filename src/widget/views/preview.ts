// The file's first rows as they will be stored, with the table's column that each of its columns will fill.
import { html, nothing, type TemplateResult } from 'lit';
import { live } from 'lit/directives/live.js';
import type { Column } from '../destination.js';
import { flawOf } from '../explain.js';
import type { Reading } from '../reading.js';
import type { Review } from '../review.js';
import { oneLine, shortened } from '../text.js';
import { scroller, type View, valueIn } from './view.js';

const SHOWN_LINES = 3;
const CELL_CHARACTERS = 40;
const HEADING_CHARACTERS = 1000;

function heading({ flow, words }: View, review: Review, { names, missing }: Reading, index: number): TemplateResult {
  const name = shortened(names[index] || words.unnamed(index + 1), HEADING_CHARACTERS);
  const chosen = flow.columns.find((column) => column.name === review.targets[index]);
  function change(event: Event): void {
    const column = valueIn(event) || null;
    flow.choose(() => review.match(index, column));
  }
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
  if (!column) return undefined;
  if (text === null)
    return column.required && !column.derived ? { code: '23502', message: '', column: column.name } : undefined;
  return problems.find((one) => one.column === column.name && one.value === text);
}

function cell({ flow, words }: View, reading: Reading, column: Column | undefined, row: number, index: number) {
  const [text, stored] = [reading.rows[row]?.[index], reading.stored[row]?.[index]];
  const [shown, problem] = [oneLine(text ?? '', CELL_CHARACTERS), problemOf(reading, column, text)];
  if (problem)
    return html`<td class="bad" part="bad-cell">${shown} <span class="flaw">${flawOf(words, flow.columns, problem)}</span></td>`;
  if (!column || stored === text) return html`<td class=${column ? '' : 'ignored'}>${shown}</td>`;
  return html`<td title=${words.inFile(shown)}>${oneLine(stored ?? '', CELL_CHARACTERS)}</td>`;
}

export function previewView(view: View, review: Review, reading: Reading): TemplateResult {
  const { flow, words } = view;
  const columns = reading.targets.map((name) => flow.columns.find((column) => column.name === name));
  // What is still being asked has no stored form yet.
  const isOpen = reading.questions.some(({ option }) => option === 'decimal' || option === 'dateOrder');
  const shown = isOpen ? { ...reading, stored: reading.rows } : reading;
  const table = html`<table part="preview">
    <thead><tr>${columns.map((_, index) => heading(view, review, reading, index))}</tr></thead>
    <tbody>${reading.rows.map((_, row) => html`<tr>${columns.map((column, index) => cell(view, shown, column, row, index))}</tr>`)}</tbody>
  </table>`;
  // A record that cannot be split into its cells has no row in the table.
  const lines = reading.problems.filter(({ value }) => value === undefined).slice(0, SHOWN_LINES);
  const list = lines.map(
    (problem) => html`<li>${words.badLine(problem.line ?? 0, flawOf(words, flow.columns, problem))}</li>`,
  );
  // A marked cell may be scrolled out of sight.
  const marked = columns.filter((column, index) => reading.rows.some((row) => problemOf(reading, column, row[index])));
  if (marked.length) list.unshift(html`<li>${words.badCells(marked.map((column) => column?.label ?? ''))}</li>`);
  return html`${scroller('preview', isOpen ? words.preview : words.previewStored, table)}${list.length ? html`<ul class="flaws">${list}</ul>` : nothing}`;
}
