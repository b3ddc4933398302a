// What every view is given, and the small templates that they share.
import { html, nothing, type TemplateResult } from 'lit';
import type { Warning } from '../../base/warnings.js';
import type { Flow } from '../flow.js';
import type { Words } from '../words.js';

export interface View {
  flow: Flow;
  words: Words;
}

type Look = 'plain' | 'primary' | 'link';

/** A blocked button stays in the tab order, and is described by the reason why it is blocked. */
export function button(label: string, click: () => void, look: Look = 'plain', blocked = false): TemplateResult {
  // The second half of a double click would land on whatever the first half has put there, such as Cancel.
  const clicked = ({ detail }: MouseEvent) => detail > 1 || click();
  return html`<button type="button" class=${look} part="button ${look}-button" aria-disabled=${blocked || nothing} aria-describedby=${blocked ? 'blockers' : nothing} @click=${clicked}>${label}</button>`;
}

export const title = (text: string): TemplateResult => html`<h2 class="title" part="title" tabindex="-1">${text}</h2>`;

/** A table may be wider than the widget, and the keyboard must be able to scroll it. */
export const scroller = (id: string, label: string, table: TemplateResult): TemplateResult =>
  html`<h3 id=${id}>${label}</h3>
    <div class="scroller" role="group" aria-labelledby=${id} tabindex="0">${table}</div>`;

export function warningsView({ words }: View, warnings: readonly Warning[]) {
  const said = warnings.map(words.warning).filter(Boolean);
  return said.length ? html`<p class="muted" part="warnings">${said.join(' ')}</p>` : nothing;
}

export const valueIn = ({ target }: Event): string => (target as HTMLInputElement).value;

/** After an import whose outcome is unknown, no sentence may say that nothing was stored. */
export function withOutcomeWarning({ flow, words }: View, text: string): string {
  return flow.mayBeStored
    ? `${text.replace(words.nothingStored, '').replace('  ', ' ').trim()} ${words.mayBeStored}`
    : text;
}
