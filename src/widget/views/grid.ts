// The bad rows, a page at a time, with a field for each cell. Only the page in view is cut into cells.
import { html, type LitElement, nothing, type TemplateResult } from 'lit';
import { live } from 'lit/directives/live.js';
import { repeat } from 'lit/directives/repeat.js';
import type { BadRow, BadRows, CellState } from '../bad-rows.js';
import { labelOf, reasonOf } from '../explain.js';
import { canCorrect, type Done } from '../run.js';
import { oneLine } from '../text.js';
import { onPage, PAGE_ROWS, pager } from './pager.js';
import { scroller, type View, valueIn } from './view.js';

// A row with far too many cells is one to drop, not to mend.
const EXTRA_CELLS = 10;

interface GridColumn {
  at: number;
  label: string;
}

function field(view: View, done: Done, row: BadRow, text: string, state: CellState, { at, label }: GridColumn) {
  const { flow, words } = view;
  const { badRows } = done;
  if (!canCorrect(done)) return html`<td class=${state} data-label=${label}>${oneLine(text)}</td>`;
  const type = (event: Event) =>
    flow.change(() => {
      badRows.typing = { row, at };
      badRows.edit(row, at, valueIn(event));
    });
  const leave = () => badRows.typing && flow.change(() => Object.assign(badRows, { typing: undefined }));
  // A textarea keeps the line breaks that a cell has, and an input would not.
  return html`<td class="field ${state}" data-label=${label} part=${state === 'bad' ? 'bad-cell' : nothing}>
    <textarea rows="1" part="cell" spellcheck="false" aria-label=${words.cell(label, row.line)} aria-invalid=${state === 'bad' || nothing}
      ?disabled=${row.dropped} data-at=${at} .value=${text.replace(/\r\n?/g, '\n')}
      @keydown=${(event: KeyboardEvent) => focusNextOnEnter(view, done, row, at, event)} @input=${type} @blur=${leave}></textarea>
  </td>`;
}

/** The row's first field, if it has none for that cell. */
function focusCell(row: Element | null | undefined, at: number): void {
  const cell = row?.querySelector<HTMLTextAreaElement>(`[data-at="${at}"]`) ?? row?.querySelector('textarea');
  cell?.focus();
  cell?.select();
}

/** Where the next bad cell is. A row that is bad as a whole counts as its first cell, until it is edited. */
function nextBad(badRows: BadRows, from: BadRow, after: number): { index: number; at: number } | undefined {
  for (let index = badRows.rows.indexOf(from); index < badRows.rows.length; index++) {
    const row = badRows.rows[index] as BadRow;
    if (row.dropped) continue;
    const states = badRows.statesOf(row);
    const at = states.indexOf('bad', row === from ? after + 1 : 0);
    if (at >= 0) return { index, at };
    const hasCellAtFault = !!row.column && badRows.reading.targets.includes(row.column);
    if (row !== from && !row.edited && !hasCellAtFault) return { index, at: 0 };
  }
  return undefined;
}

/** Enter goes to the next bad cell, on whichever page. With Shift or Alt, it breaks the line. */
async function focusNextOnEnter({ flow }: View, done: Done, row: BadRow, at: number, event: KeyboardEvent) {
  if (event.key !== 'Enter' || event.shiftKey || event.altKey || event.isComposing) return;
  event.preventDefault();
  const root = (event.target as Element).getRootNode() as ShadowRoot;
  const next = nextBad(done.badRows, row, at);
  // Before the buttons, and not on one, where one Enter too many would start the import.
  if (!next) return root.querySelector<HTMLElement>('.actions')?.focus();
  flow.change(() => Object.assign(done, { page: Math.floor(next.index / PAGE_ROWS) }));
  await (root.host as LitElement).updateComplete;
  focusCell(root.querySelectorAll('.rejects tbody tr')[next.index % PAGE_ROWS], next.at);
}

function gridRow(view: View, done: Done, row: BadRow, columns: GridColumn[]): TemplateResult {
  const { flow, words } = view;
  const { badRows } = done;
  const cells = [...badRows.matchedCellsOf(row)];
  const states = badRows.statesOf(row);
  const { typing } = badRows;
  if (typing?.row === row) cells[typing.at] = badRows.cellsOf(row)[typing.at] ?? null;
  const atFault = states.includes('bad') ? states.indexOf('bad') : states.indexOf('changed');
  const line = row.line;
  const reason = reasonOf(words, flow.columns, row);
  const toggle = ({ target }: Event) =>
    flow.change(() => done.badRows.drop([row], (target as HTMLInputElement).checked));
  const drop = html`<td class="drop" data-label=${words.dropRow}><input type="checkbox" aria-label=${words.dropLine(line)} .checked=${live(!!row.dropped)} @change=${toggle} /></td>`;
  // The cell at fault may be scrolled out of sight, and a click on the reason goes to it.
  return html`<tr class=${row.dropped ? 'dropped' : ''}>
    <td class="line" data-label=${words.line}>${line}</td>${canCorrect(done) ? drop : nothing}
    <td class="reason" @click=${({ target }: Event) => focusCell((target as Element).closest('tr'), atFault)}>${reason}</td>
    ${columns.map((column) => field(view, done, row, cells[column.at] ?? '', states[column.at] ?? '', column))}
  </tr>`;
}

export function gridView(view: View, done: Done): TemplateResult {
  const { flow, words } = view;
  const { badRows, page, result } = done;
  const { names, targets } = badRows.reading;
  const rows = onPage(badRows.rows, page);
  // By the rows as they came, so that a field does not vanish when it is emptied.
  const widths = rows.map(({ text }) => badRows.cellsOf({ text }).length);
  const isRagged = widths.some((width) => width !== names.length) || rows.some(({ code }) => code === '22P04');
  const width = Math.min(Math.max(names.length, ...widths), names.length + EXTRA_CELLS);
  const labelAt = (at: number) =>
    labelOf(flow.columns, targets[at] ?? undefined) ?? (names[at] || words.unnamed(at + 1));
  // In a row whose cells have shifted, a column that is left out may hold the value that is wanted.
  const columns = Array.from({ length: width }, (_, at) => ({ at, label: labelAt(at) })).filter(
    ({ at }) => isRagged || targets[at],
  );
  const headings = [
    words.line,
    ...(canCorrect(done) ? [words.dropRow] : []),
    words.reason,
    ...columns.map(({ label }) => label),
  ];
  const table = html`<table class="rejects" part="rejects">
    <thead><tr>${headings.map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>
    <tbody>${repeat(
      rows,
      (row) => row,
      (row) => gridRow(view, done, row, columns),
    )}</tbody>
  </table>`;
  return html`<div>${scroller('bad-rows', words.badRows(badRows.rows.length, result.rejected), table)}${pager(view, done, badRows.rows.length)}</div>`;
}
