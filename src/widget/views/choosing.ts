// The first step: the drop zone, the paste field and the link to a template.
import { html, type TemplateResult } from 'lit';
import { button, title, type View } from './view.js';

const ARROW = html`<svg viewBox="0 0 24 24" aria-hidden="true"><path d="M12 15V4M7.5 8.5 12 4l4.5 4.5M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3" /></svg>`;

export function choosingView({ flow, words }: View): TemplateResult {
  if (flow.step.name === 'reading')
    return html`<div class="zone" part="dropzone">${ARROW}${title(words.reading)}</div>`;

  function picked({ target }: Event): void {
    const input = target as HTMLInputElement;
    flow.open([...(input.files ?? [])]);
    // The same file, once corrected, must count as a change.
    input.value = '';
  }
  return html`<div class="zone" part="dropzone">
      ${ARROW}${title(words.drop)}
      <label class="button primary" part="button primary-button">
        ${words.choose}<input class="unseen" type="file" @click=${() => flow.expectFile()} @change=${picked} />
      </label>
    </div>
    <div class="ways">
      <textarea rows="1" part="paste" aria-label=${words.paste} placeholder=${words.paste} @beforeinput=${(event: Event) => event.preventDefault()}></textarea>
      ${button(words.template, () => flow.saveTemplate(), 'link')}
    </div>`;
}
