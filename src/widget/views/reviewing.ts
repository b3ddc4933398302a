// The review step: the questions, the settings, the preview, and the buttons that start an import or a check.
import { html, nothing, type TemplateResult } from 'lit';
import { repeat } from 'lit/directives/repeat.js';
import { labelOf } from '../explain.js';
import type { Reading } from '../reading.js';
import type { Review } from '../review.js';
import { previewView } from './preview.js';
import { questionView } from './questions.js';
import { settingsView } from './settings.js';
import { button, title, type View } from './view.js';

function blocker({ flow, words }: View, { questions, missing, targets, isEmpty }: Reading): string | undefined {
  if (isEmpty) return questions.length > 0 ? words.unanswered : words.emptySheet;
  if (questions.length > 0 && missing.length === 0) return words.unanswered;
  if (missing.length > 0) return words.missing(missing.map(({ name }) => labelOf(flow.columns, name) ?? name));
  return targets.some(Boolean) ? undefined : words.nothingMatched;
}

/** Where the matches are not what the headings alone would give, or what the person last saw. */
function matchingNote({ flow, words }: View, review: Review, { matchedBy }: Reading) {
  if (review.lostMatches) return html`<p class="muted" part="warnings">${words.matchesLost}</p>`;
  if (matchedBy !== 'memory') return nothing;
  const forget = () => flow.choose(() => review.forgetMatches());
  return html`<p class="muted" part="warnings">${words.remembered} ${button(words.forget, forget, 'link')}</p>`;
}

export function reviewingView(view: View, review: Review): TemplateResult {
  const { flow, words } = view;
  const reading = review.reading as Reading;
  const blocking = blocker(view, reading);
  const wouldLoseOthers = reading.lead > 0 && review.context.destination.terms.replaces;
  const onlyUpdates = reading.missingIfNew.map(({ label }) => label);
  const onError = (value: typeof flow.onError, label: string) =>
    html`<label><input type="radio" name="onError" .checked=${flow.onError === value} @change=${() => flow.change(() => Object.assign(flow, { onError: value }))} /> ${label}</label>`;
  return html`<div class="file">
      ${title(review.file.name)}
      <span class="muted">${words.size(review.file.size)}</span>
      ${button(words.another, () => flow.chooseAnother(), 'link')}
    </div>
    ${wouldLoseOthers ? html`<p class="notice open" part="notice">${words.replacesAll}</p>` : nothing}
    ${reading.mark?.isOfCheck && !wouldLoseOthers ? html`<p class="notice open" part="notice">${words.onlyBadRows}</p>` : nothing}
    ${repeat(
      review.asked,
      ({ option }) => option,
      (question) => questionView(view, review, question),
    )}
    ${settingsView(view, review, reading)}
    <div aria-busy=${review.isStale}>${previewView(view, review, reading)} ${matchingNote(view, review, reading)}</div>
    ${onlyUpdates.length > 0 && !blocking ? html`<p class="muted" part="warnings">${words.onlyUpdates(onlyUpdates)}</p>` : nothing}
    <fieldset>
      <legend>${words.onError}</legend>
      ${onError('stop', words.stop)} ${onError('reject', words.skip)}
    </fieldset>
    <div>
      <div id="blockers" role="status">${blocking ? html`<p class="notice open" part="notice">${blocking}</p>` : nothing}</div>
      <div class="actions">
        ${button(words.import, () => flow.send(false), 'primary', !review.canSend)}
        ${button(words.check, () => flow.send(true), 'plain', !review.canSend)}
      </div>
    </div>`;
}
