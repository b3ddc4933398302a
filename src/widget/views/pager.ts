import { html, nothing } from 'lit';
import type { View } from './view.js';

export const PAGE_ROWS = 25;

export const onPage = <Item>(items: readonly Item[], page: number): Item[] =>
  items.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);

/** The buttons that change `place.page`, for a list of `total` items. */
export function pager({ flow, words }: View, place: { page: number }, total: number) {
  const pages = Math.ceil(total / PAGE_ROWS);
  if (pages < 2) return nothing;
  const turn = (label: string, page: number) =>
    html`<button type="button" part="button plain-button" aria-disabled=${page < 0 || page >= pages || nothing} @click=${() => page >= 0 && page < pages && flow.change(() => Object.assign(place, { page }))}>${label}</button>`;
  const first = place.page * PAGE_ROWS;
  return html`<div class="pager">${turn(words.previous, place.page - 1)}${turn(words.next, place.page + 1)}
    <span class="muted" role="status">${words.page(first + 1, Math.min(first + PAGE_ROWS, total), total)}</span></div>`;
}
