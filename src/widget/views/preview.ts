// The file's first rows, with the table's column that each of its columns will fill.
import { html, nothing, type TemplateResult } from 'lit';
import { live } from 'lit/directives/live.js';
import { shortened } from '../bad-rows.js';
import type { Column } from '../destination.js';
import { flawOf } from '../explain.js';
import type { Reading } from '../reading.js';
import { scroller, type View } from './view.js';

const SHOWN_LINES = 3;

function heading({ flow, words }: View, { names, targets }: Reading, index: number): TemplateResult {
  const name = shortened(names[index] || words.unnamed(index + 1), 60);
  const chosen = flow.columns.find((column) => column.name === targets[index]);
  const change = ({ target }: Event) => flow.match(index, (target as HTMLSelectElement).value || null);
  const option = (column: Column) =>
    html`<option value=${column.name} .selected=${flow.stale ? column === chosen : live(column === chosen)}>${column.required ? words.required(column.label) : column.label}</option>`;
  return html`<th scope="col" class=${chosen ? '' : 'ignored'}>
    <span class="name">${name}</span>
    <select part="select" aria-label=${words.importAs(name)} aria-describedby="about-${index}" @change=${change}>
      <option value="" .selected=${!chosen}>${words.ignore}</option>
      ${flow.columns.map(option)}
    </select>
    <span class="about" id="about-${index}">${chosen?.description}</span>
  </th>`;
}

function cell(
  { flow, words }: View,
  { problems }: Reading,
  column: Column | undefined,
  text: string | null | undefined,
) {
  if (!column) return html`<td class="ignored">${shortened(text ?? '', 60)}</td>`;
  const isMissing = column.required && text === null;
  const problem = isMissing
    ? { code: '23502', message: '' }
    : problems.find((one) => one.column === column.name && one.value === text);
  if (!problem) return html`<td>${shortened(text ?? '', 60)}</td>`;
  return html`<td class="bad" part="bad-cell">${shortened(text ?? '', 60)} <span class="flaw">${flawOf(words, flow.columns, problem)}</span></td>`;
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
  return html`${scroller(words.preview, table)}${list.length ? html`<ul class="flaws">${list}</ul>` : nothing}`;
}
