// The alert above the current step, for an error or a message such as "Cancelled".
import { html, nothing } from 'lit';
import { explain, isOfRow } from '../explain.js';
import { button, type View, withOutcomeWarning } from './view.js';

export function noticeView(view: View) {
  const { flow, words } = view;
  const { notice } = flow;
  if (!notice) return nothing;
  if ('said' in notice) {
    const text = notice.said === 'notThatWay' ? words.notThatWay : withOutcomeWarning(view, words[notice.said]);
    return html`<div class="notice" part="notice" role="alert" tabindex="-1"><p>${text}</p></div>`;
  }
  const { text, retries } = explain(words, flow.columns, notice.error, flow.fileName);
  const unsure = notice.wasCancelled ? words.cancelledUnsure : text;
  const canList = isOfRow(notice.error) && flow.step.name === 'reviewing';
  return html`<div class="notice bad" part="notice error" role="alert" tabindex="-1">
    <p>${notice.error.code === '08007' ? unsure : withOutcomeWarning(view, text)}</p>
    ${retries ? button(words.retry, notice.retry) : nothing} ${canList ? button(words.listBad, () => flow.send(true)) : nothing}
  </div>`;
}
