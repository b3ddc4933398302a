// The file's first and last rows as they will be stored, with the table's column that each of its columns will fill.
import { html, nothing, type TemplateResult } from 'lit';
import { live } from 'lit/directives/live.js';
import type { Column } from '../destination.js';
import { labelOf, problemText } from '../explain.js';
import type { PreviewCell, PreviewRow } from '../preview-rows.js';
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

/** What is still being asked has no stored form yet. */
const isUnsettled = ({ questions }: Reading) =>
  questions.some(({ option }) => option === 'decimal' || option === 'dateOrder');

function cell({ flow, words }: View, reading: Reading, { text, stored, problem, caution }: PreviewCell, index: number) {
  const shown = oneLine(text ?? '', CELL_CHARACTERS);
  if (problem)
    return html`<td class="bad" part="bad-cell">${shown} <span class="flaw">${problemText(words, flow.columns, problem)}</span></td>`;
  if (caution)
    return html`<td class="doubtful" part="doubtful-cell">${shown} <span class="caution">${words[caution]}</span></td>`;
  const column = flow.columns.find(({ name }) => name === reading.targets[index]);
  if (!column) return html`<td class="ignored">${shown}</td>`;
  const value = stored && !column.derived ? words.storedValue(stored, column.type) : stored;
  if (value === text || isUnsettled(reading)) return html`<td>${shown}</td>`;
  return html`<td title=${words.inFile(shown)}>${oneLine(value ?? '', CELL_CHARACTERS)}</td>`;
}

const body = (view: View, reading: Reading, rows: readonly PreviewRow[]) =>
  html`<tbody>${rows.map(({ cells }) => (cells ? html`<tr>${cells.map((one, index) => cell(view, reading, one, index))}</tr>` : nothing))}</tbody>`;

function endView(view: View, { end }: Review, reading: Reading) {
  const { words } = view;
  if (end.length === 0) return nothing;
  const name = (own: string, index: number) =>
    html`<th scope="col"><span class="name">${shortened(own || words.unnamed(index + 1), HEADING_CHARACTERS)}</span></th>`;
  const table = html`<table part="preview preview-end">
    <thead><tr>${reading.names.map(name)}</tr></thead>
    ${body(view, reading, end)}
  </table>`;
  // A long file's end is read without the lines above it, so these have no number.
  const notes = end
    .flatMap(({ problem }) => problem ?? [])
    .slice(-1)
    .map((problem) => html`<p class="flaws">${words.badEnd(problemText(words, view.flow.columns, problem))}</p>`);
  return html`<div class="end">${scroller('end', words.previewEnd, table)}${notes}</div>`;
}

export function previewView(view: View, review: Review, reading: Reading): TemplateResult {
  const { flow, words } = view;
  if (reading.targets.length === 0) return html``;
  const table = html`<table part="preview">
    <thead><tr>${reading.targets.map((_, index) => heading(view, review, reading, index))}</tr></thead>
    ${body(view, reading, reading.preview)}
  </table>`;
  // A record that cannot be split into its cells has no row in the table.
  const lines = reading.preview.flatMap(({ problem }) => problem ?? []).slice(0, SHOWN_LINES);
  const list = lines.map(
    (problem) => html`<li>${words.badLine(problem.line ?? 0, problemText(words, flow.columns, problem))}</li>`,
  );
  // A marked cell may be scrolled out of sight.
  const rows = [...reading.preview, ...review.end];
  const labelsWhere = (isMarked: (cell: PreviewCell) => unknown) =>
    reading.targets.flatMap((name, index) =>
      name && rows.some(({ cells }) => cells?.[index] && isMarked(cells[index]))
        ? (labelOf(flow.columns, name) ?? name)
        : [],
    );
  const bad = labelsWhere(({ problem }) => problem);
  const doubtful = labelsWhere(({ caution }) => caution && caution !== 'mayBeTotal');
  if (bad.length) list.unshift(html`<li>${words.badCells(bad)}</li>`);
  return html`${scroller('preview', isUnsettled(reading) ? words.preview : words.previewStored, table)}
    ${list.length ? html`<ul class="flaws">${list}</ul>` : nothing} ${endView(view, review, reading)}
    ${doubtful.length ? html`<p class="muted" part="warnings">${words.doubtfulCells(doubtful)}</p>` : nothing}`;
}
