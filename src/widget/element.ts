import { html, LitElement, nothing, type PropertyValues } from 'lit';
import type { UploadSettings } from './api.js';
import { explain } from './explain.js';
import { Flow } from './flow.js';
import { styles } from './styles.js';
import { choosingView } from './views/choosing.js';
import { doneView, sendingView } from './views/outcome.js';
import { reviewingView } from './views/reviewing.js';
import { button, type View } from './views/view.js';
import { ENGLISH } from './words.js';

// Long enough for a browser to begin the download.
const BLOB_URL_MS = 60_000;

function save(file: Blob, name: string): void {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), BLOB_URL_MS);
}

export class PgCopyUpload extends LitElement implements UploadSettings {
  static override styles = styles;
  static override properties = {
    gateway: {},
    table: {},
    headers: { attribute: false },
    connection: { attribute: false },
    fields: { type: Object },
    words: { type: Object },
  };

  declare gateway: UploadSettings['gateway'];
  declare table: UploadSettings['table'];
  declare headers: UploadSettings['headers'];
  declare connection: UploadSettings['connection'];
  declare fields: UploadSettings['fields'];
  declare words: UploadSettings['words'];

  readonly #flow = new Flow({
    settings: this,
    changed: () => this.requestUpdate(),
    // An error that bubbled would be taken for one of the page's scripts.
    tell: (name, detail) =>
      this.dispatchEvent(new CustomEvent(name, { detail, bubbles: name !== 'error', composed: true })),
    save,
  });
  #dragging = false;
  #hadFocus = false;
  #shown: { step: unknown; notice: unknown } = { step: this.#flow.step, notice: undefined };

  get #view(): View {
    return { flow: this.#flow, words: { ...ENGLISH, ...this.words }, save };
  }

  override connectedCallback(): void {
    super.connectedCallback();
    this.ownerDocument.addEventListener('paste', this.#paste);
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.ownerDocument.removeEventListener('paste', this.#paste);
    // A framework that moves the element puts it back at once.
    queueMicrotask(() => this.isConnected || this.#flow.cancel());
  }

  /** Takes what is pasted into the widget, or into no field at all. */
  readonly #paste = (event: ClipboardEvent) => {
    const { activeElement, body } = this.ownerDocument;
    const isForUs = this.matches(':focus-within') || (activeElement === body && this.offsetWidth > 0);
    if (!isForUs || event.defaultPrevented || this.#flow.step.name !== 'choosing') return;
    event.preventDefault();
    const [text, files] = [event.clipboardData?.getData('text/plain'), [...(event.clipboardData?.files ?? [])]];
    // A spreadsheet also offers a picture of its cells.
    if (files.some(({ type }) => !type.startsWith('image/')) || !text) this.#flow.open(files);
    else
      this.#flow.open([new File([text], this.#view.words.pastedName)], text.includes('\t') ? { delimiter: '\t' } : {});
  };

  #drag(event: DragEvent): void {
    if (!event.dataTransfer?.types.includes('Files')) return;
    // Otherwise the browser would leave the page for the file.
    event.preventDefault();
    this.#dragging = event.type === 'dragover' && this.#flow.step.name !== 'sending';
    if (this.#dragging) this.#flow.expectFile();
    this.requestUpdate();
    if (event.type === 'drop') this.#flow.open([...event.dataTransfer.files]);
  }

  override willUpdate(changed: PropertyValues): void {
    this.#hadFocus = this.matches(':focus-within');
    if (changed.has('fields')) this.#flow.relabel();
    if (changed.get('table') === undefined && changed.get('gateway') === undefined) return;
    this.#flow.reset(true);
    // No person took this step.
    if (!this.#hadFocus) this.#shown = { step: this.#flow.step, notice: undefined };
  }

  /** The control that had the focus has gone with its step, so the new step's heading takes it. */
  override updated(): void {
    const { step, notice } = this.#flow;
    const before = this.#shown;
    this.#shown = { step, notice };
    const { activeElement, body } = this.ownerDocument;
    const hasFocus = this.matches(':focus-within');
    const isNews = before.step !== step || (notice && notice !== before.notice);
    const wasDropped = this.#hadFocus && !hasFocus;
    if (wasDropped || (isNews && (hasFocus || activeElement === body)))
      this.renderRoot.querySelector<HTMLElement>(notice ? '.notice[role]' : '.title')?.focus();
  }

  #notice({ flow: { notice, columns }, words }: View) {
    if (!notice) return nothing;
    if ('said' in notice)
      return html`<div class="notice" part="notice" role="alert" tabindex="-1"><p>${words[notice.said]}</p></div>`;
    const { text, retries } = explain(words, columns, notice.error, notice.fileName);
    return html`<div class="notice bad" part="notice error" role="alert" tabindex="-1">
      <p>${text}</p>
      ${retries ? button(words.retry, notice.retry) : nothing}
    </div>`;
  }

  #step(view: View) {
    const { step, reading } = view.flow;
    if (step.name === 'sending') return sendingView(view, step);
    if (step.name === 'done') return doneView(view, step);
    return step.name === 'reviewing' && reading ? reviewingView(view, reading) : choosingView(view);
  }

  override render() {
    const view = this.#view;
    return html`<div class="frame ${this.#dragging ? 'dragging' : ''}" part="frame" @dragover=${this.#drag} @dragleave=${this.#drag} @drop=${this.#drag}>
      ${this.#notice(view)} ${this.#step(view)}
    </div>`;
  }
}
