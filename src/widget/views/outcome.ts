// The last two steps: the progress of an import, and its result.
import { html, nothing, type TemplateResult } from 'lit';
import { canCorrect, type Done, needsWholeFile, type Sending } from '../run.js';
import type { SkippedRow } from '../skipped.js';
import { gridView } from './grid.js';
import { unknownValuesView } from './values.js';
import { button, scroller, title, type View, warningsView, withOutcomeWarning } from './view.js';

// Before this, the rate says more of the connecting than of the sending.
const STEADY_SECONDS = 0.5;
const STALLED_MS = 4000;

export function sendingView({ flow, words }: View, { dryRun, startedAt, movedAt, progress }: Sending): TemplateResult {
  const { bytes, totalBytes = bytes, rows } = progress;
  const seconds = (performance.now() - startedAt) / 1000;
  const isStalled = performance.now() - movedAt > STALLED_MS;
  // Over HTTP, no row is counted until the whole file is sent.
  const facts = rows > 0 ? [words.rows(rows)] : [];
  if (isStalled) facts.push(words.waiting);
  else if (bytes >= totalBytes) facts.push(words.finishing);
  else if (bytes > 0 && seconds > STEADY_SECONDS)
    facts.push(words.rate(bytes / seconds), words.timeLeft(((totalBytes - bytes) * seconds) / bytes));
  const doing = dryRun ? words.checking : words.importing;
  return html`<div class="file">${title(doing)}<span class="muted">${flow.fileName}</span></div>
    <div>
      <progress part="progress" aria-label=${doing} aria-describedby="facts" max=${totalBytes} value=${bytes}></progress>
      <p class="muted" id="facts">${facts.join(' · ') || words.starting}</p>
    </div>
    <div class="actions">${button(words.cancel, () => flow.cancel())}</div>`;
}

function skippedView({ words }: View, { skipped, result }: Done) {
  if (skipped.length === 0) return nothing;
  const cells = ({ row, replacedBy }: SkippedRow) => {
    const why = replacedBy && (row ? words.replacedBy(replacedBy) : words.earlierReplacedBy(replacedBy));
    return html`<td>${row?.line}</td><td>${row?.text} ${why ? html`<span class="about">${why}</span>` : nothing}</td>`;
  };
  const table = html`<table class="skipped" part="skipped">
    <thead><tr><th scope="col">${words.line}</th><th scope="col">${words.row}</th></tr></thead>
    <tbody>${skipped.map((one) => html`<tr>${cells(one)}</tr>`)}</tbody>
  </table>`;
  return html`<div>${scroller('skipped', words.skippedRows(skipped.length, result.skipped), table)}</div>`;
}

function actions({ flow, words }: View, done: Done): TemplateResult {
  const { result, dryRun, badRows } = done;
  const hasRowsLeft = badRows.rows.some(({ dropped }) => !dropped);
  const corrects =
    result.rejected > 0 && canCorrect(done) && (hasRowsLeft || (dryRun && result.read > result.rejected));
  const label = needsWholeFile(done) ? words.importCorrected : words.importCorrectedRows;
  return html`<div class="actions" tabindex="-1">
    ${corrects ? button(label, () => flow.sendCorrected(), 'primary') : nothing}
    ${hasRowsLeft ? button(words.download, () => flow.saveBadRows()) : nothing}
    ${dryRun && !result.rejected ? button(words.import, () => flow.sendCorrected(), 'primary') : nothing}
    ${dryRun ? button(words.back, () => flow.back()) : button(words.again, () => flow.chooseAnother())}
  </div>`;
}

export function doneView(view: View, done: Done): TemplateResult {
  const { words } = view;
  const { result, dryRun } = done;
  const advice = result.rejected ? (canCorrect(done) ? words.correctHere : words.correctElsewhere) : '';
  const details = withOutcomeWarning(view, `${words.details(result, dryRun)} ${advice}`.trim());
  return html`<div class="notice summary ${result.rejected ? 'open' : 'good'}" part="summary">
      ${title(dryRun ? words.checked(result) : words.imported(result))} ${details ? html`<p>${details}</p>` : nothing}
    </div>
    ${warningsView(view, result.warnings)} ${unknownValuesView(view, done)}
    ${done.badRows.rows.length > 0 ? gridView(view, done) : nothing} ${skippedView(view, done)} ${actions(view, done)}`;
}
