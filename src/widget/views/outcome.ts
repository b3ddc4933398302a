import { html, nothing, type TemplateResult } from 'lit';
import { flawOf, labelOf } from '../explain.js';
import type { Done, Sending } from '../flow.js';
import { button, remarks, scroller, title, type View } from './view.js';

// Before this, the rate says more of the connecting than of the sending.
const STEADY_SECONDS = 0.5;

export function sendingView({ flow, words }: View, { dryRun, startedAt, progress }: Sending): TemplateResult {
  const { bytes, totalBytes = bytes, rows } = progress;
  const seconds = (performance.now() - startedAt) / 1000;
  const facts = [words.rows(rows)];
  if (bytes >= totalBytes) facts.push(words.finishing);
  else if (bytes > 0 && seconds > STEADY_SECONDS)
    facts.push(words.rate(bytes / seconds), words.timeLeft(((totalBytes - bytes) * seconds) / bytes));
  const doing = dryRun ? words.checking : words.importing;
  return html`<div class="file">${title(doing)}<span class="muted">${flow.file?.name}</span></div>
    <div>
      <progress part="progress" aria-label=${doing} aria-describedby="facts" max=${totalBytes} value=${bytes}></progress>
      <p class="muted" id="facts">${facts.join(' · ')}</p>
    </div>
    <div class="actions">${button(words.cancel, () => flow.cancel())}</div>`;
}

function badRowsTable({ flow: { columns }, words }: View, { badRows: { shown }, result }: Done): TemplateResult {
  const table = html`<table class="rejects" part="rejects">
    <thead><tr>${[words.line, words.column, words.value, words.reason].map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>
    <tbody>
      ${shown.map((reject) => html`<tr><td>${reject.line}</td><td>${labelOf(columns, reject.column)}</td><td>${reject.value}</td><td>${flawOf(words, columns, reject)}</td></tr>`)}
    </tbody>
  </table>`;
  return html`<div>${scroller(words.badRows(shown.length, result.rejected), table)}</div>`;
}

export function doneView(view: View, done: Done): TemplateResult {
  const { flow, words, save } = view;
  const { result, dryRun, badRows } = done;
  const stem = (flow.file?.name ?? '').replace(/(\.\w{1,4}){1,2}$/, '');
  const download = () => save(badRows.file(), words.badRowsName(stem));
  const details = words.details(result, dryRun);
  return html`<div class="notice summary ${result.rejected ? 'open' : 'good'}" part="summary">
      ${title(dryRun ? words.checked(result) : words.imported(result))} ${details ? html`<p>${details}</p>` : nothing}
    </div>
    ${remarks(view, result.warnings)} ${result.rejected ? badRowsTable(view, done) : nothing}
    <div class="actions">
      ${result.rejected ? button(words.download, download, dryRun ? 'plain' : 'primary') : nothing}
      ${dryRun && !result.rejected ? button(words.import, () => flow.send(false), 'primary') : nothing}
      ${dryRun ? button(words.back, () => flow.back()) : button(words.again, () => flow.reset())}
    </div>`;
}
