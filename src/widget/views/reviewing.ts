import { html, nothing, type TemplateResult } from 'lit';
import { live } from 'lit/directives/live.js';
import { repeat } from 'lit/directives/repeat.js';
import { labelOf } from '../explain.js';
import { OPTIONS, type Reading, type Setting } from '../reading.js';
import { previewView } from './preview.js';
import { questionView } from './questions.js';
import { button, remarks, title, type View } from './view.js';

function setting({ flow, words }: View, { dialect, questions }: Reading, option: Setting): TemplateResult {
  const current = String(flow.choices.dialect[option] ?? dialect[option] ?? '');
  const isAsked = questions.some((question) => question.option === option);
  const labels = { ...words[`${option}s`] };
  labels[current] ??= current || (isAsked ? words.undecided : words.automatic);
  function change({ target }: Event): void {
    const { value } = target as HTMLSelectElement;
    if (!value) flow.answer(option, undefined);
    else flow.answer(option, option === 'header' ? value === 'true' : value);
  }
  return html`<div>
    <label for=${option}>${words[option]}</label>
    <select id=${option} part="select" @change=${change}>
      ${Object.entries(labels).map(([value, label]) => html`<option value=${value} .selected=${live(value === current)}>${label}</option>`)}
    </select>
  </div>`;
}

function blockers({ flow, words }: View, { questions, missing, targets }: Reading): string[] {
  if (questions.length > 0 && missing.length === 0) return [words.unanswered];
  if (missing.length > 0) return [words.missing(missing.map(({ name }) => labelOf(flow.columns, name) ?? name))];
  return targets.some(Boolean) ? [] : [words.nothingMatched];
}

export function reviewingView(view: View, reading: Reading): TemplateResult {
  const { flow, words } = view;
  const blocking = blockers(view, reading);
  const onError = (value: typeof flow.onError, label: string) =>
    html`<label><input type="radio" name="onError" .checked=${flow.onError === value} @change=${() => flow.chooseOnError(value)} /> ${label}</label>`;
  return html`<div class="file">
      ${title(flow.file?.name ?? '')}
      <span class="muted">${words.size(flow.file?.size ?? 0)}</span>
      ${button(words.another, () => flow.reset(), 'link')}
    </div>
    ${repeat(
      flow.asked,
      ({ option }) => option,
      (question) => questionView(view, question),
    )}
    <div role="group" aria-labelledby="read-as">
      <h3 id="read-as">${words.readAs}</h3>
      <div class="settings" part="settings">${OPTIONS.map((option) => setting(view, reading, option))}</div>
      ${remarks(view, reading.warnings)}
    </div>
    <div aria-busy=${flow.stale}>${previewView(view, reading)}</div>
    <fieldset>
      <legend>${words.onError}</legend>
      ${onError('stop', words.stop)} ${onError('reject', words.skip)}
    </fieldset>
    <div>
      <div id="blockers" role="status">${blocking.length ? html`<p class="notice open" part="notice">${blocking}</p>` : nothing}</div>
      <div class="actions">
        ${button(words.import, () => flow.send(false), 'primary', !flow.canSend)}
        ${button(words.check, () => flow.send(true), 'plain', !flow.canSend)}
      </div>
    </div>`;
}
