// The <pg-copy-upload> element. It connects the DOM (properties, paste, drag and focus) to the `Flow`, and renders the
// views.
import { html, LitElement, nothing, type PropertyValues } from 'lit';
import type { UploadSettings } from './api.js';
import { Flow } from './flow.js';
import { type Language, languageOf, loadLanguage, UNTRANSLATED } from './languages/index.js';
import { pastedTable } from './paste.js';
import { adoptReactProps } from './react-props.js';
import { styles } from './styles.js';
import { choosingView } from './views/choosing.js';
import { noticeView } from './views/notice.js';
import { doneView, sendingView } from './views/outcome.js';
import { reviewingView } from './views/reviewing.js';
import type { View } from './views/view.js';

// Long enough for a browser to begin the download.
const BLOB_URL_MS = 60_000;
// No event says when React has hydrated a server-rendered page, so we poll for a while, and check again at each use.
const HYDRATION_POLL_MS = 50;
const HYDRATION_POLLS = 200;

function save(file: File): void {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement('a'), { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), BLOB_URL_MS);
}

export class PgCopyUpload extends LitElement implements UploadSettings {
  static override styles = styles;
  static override properties = {
    gateway: {},
    table: {},
    transport: {},
    headers: { attribute: false },
    connection: { attribute: false },
    fields: { type: Object },
    words: { type: Object },
    // The element has this property already, and it sets the attribute.
    lang: { noAccessor: true },
  };

  declare gateway: UploadSettings['gateway'];
  declare table: UploadSettings['table'];
  declare transport: UploadSettings['transport'];
  declare headers: UploadSettings['headers'];
  declare connection: UploadSettings['connection'];
  declare fields: UploadSettings['fields'];
  declare words: UploadSettings['words'];

  readonly #flow = new Flow({
    settings: this,
    words: () => this.#view.words,
    confirm: (question) => confirm(question),
    changed: () => this.requestUpdate(),
    // An error that bubbled would be taken for one of the page's scripts.
    emit: (name, detail) =>
      this.dispatchEvent(new CustomEvent(name, { detail, bubbles: name !== 'error', composed: true })),
    save,
  });
  #dragging = false;
  #hadFocus = false;
  #hasReactProps = false;
  #shown: { step: unknown; notice: unknown } = { step: this.#flow.step, notice: undefined };

  #tag: string | undefined;
  /** Missing while the first one loads, so that English does not flash up. */
  #language: Language | undefined;
  readonly #pageLanguage = new MutationObserver(() => this.requestUpdate());

  get #view(): View {
    return { flow: this.#flow, words: { ...(this.#language ?? UNTRANSLATED).words, ...this.words } };
  }

  /** Lit would set the property, and so put back an attribute that was removed. */
  override attributeChangedCallback(name: string, old: string | null, value: string | null): void {
    if (name === 'lang') this.requestUpdate();
    else super.attributeChangedCallback(name, old, value);
  }

  #followLanguage(): void {
    const tag = languageOf(this);
    if (tag === this.#tag) return;
    this.#tag = tag;
    const language = loadLanguage(tag);
    if (!(language instanceof Promise)) this.#language = language;
    else
      language.then((loaded) => {
        if (tag === this.#tag) this.#language = loaded;
        this.requestUpdate();
      });
  }

  override connectedCallback(): void {
    super.connectedCallback();
    this.ownerDocument.addEventListener('paste', this.#paste);
    this.#pageLanguage.observe(this.ownerDocument.documentElement, { attributeFilter: ['lang'] });
    this.requestUpdate();
    this.#awaitReact(HYDRATION_POLLS);
  }

  #awaitReact(polls = 0): void {
    this.#hasReactProps ||= adoptReactProps(this);
    if (!this.#hasReactProps && polls > 0 && this.isConnected)
      setTimeout(() => this.#awaitReact(polls - 1), HYDRATION_POLL_MS);
  }

  readonly #askBeforeLeaving = (event: BeforeUnloadEvent) => event.preventDefault();

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.ownerDocument.removeEventListener('paste', this.#paste);
    this.#pageLanguage.disconnect();
    removeEventListener('beforeunload', this.#askBeforeLeaving);
    // A framework that moves the element puts it back at once.
    queueMicrotask(() => this.isConnected || this.#flow.cancel());
  }

  /** Takes what is pasted into the widget, or into no field at all. */
  readonly #paste = (event: ClipboardEvent) => {
    const { activeElement, body } = this.ownerDocument;
    const isForUs = this.matches(':focus-within') || (activeElement === body && this.offsetWidth > 0);
    if (!isForUs || event.defaultPrevented || this.#flow.step.name !== 'choosing') return;
    event.preventDefault();
    const text = event.clipboardData?.getData('text/plain');
    const files = [...(event.clipboardData?.files ?? [])];
    // A spreadsheet also offers a picture of its cells.
    if (files.some(({ type }) => !type.startsWith('image/')) || !text) this.#flow.open(files);
    else {
      const { content, dialect } = pastedTable(text);
      this.#flow.open([new File([content], this.#view.words.pastedName)], dialect);
    }
  };

  #drag(event: DragEvent): void {
    if (!event.dataTransfer?.types.includes('Files')) return;
    this.#awaitReact();
    // Otherwise the browser would leave the page for the file.
    event.preventDefault();
    this.#dragging = event.type === 'dragover' && this.#flow.step.name !== 'sending';
    if (this.#dragging) this.#flow.expectFile();
    this.requestUpdate();
    if (event.type === 'drop') this.#flow.open([...event.dataTransfer.files]);
  }

  override willUpdate(changed: PropertyValues): void {
    this.#awaitReact();
    this.#followLanguage();
    this.#hadFocus = this.matches(':focus-within');
    if (changed.has('fields')) this.#flow.relabel();
    if (changed.get('table') === undefined && changed.get('gateway') === undefined) return;
    this.#flow.reset();
    // The page caused this change of step, not the person, so the focus must not move.
    if (!this.#hadFocus) this.#shown = { step: this.#flow.step, notice: undefined };
  }

  /** The control that had the focus has gone with its step, so the new step's heading takes it. */
  override updated(): void {
    const { step, notice } = this.#flow;
    // While it has this listener, a page is kept out of some browsers' caches.
    const guards = this.isConnected && this.#flow.hasWorkToLose;
    (guards ? addEventListener : removeEventListener)('beforeunload', this.#askBeforeLeaving);
    const before = this.#shown;
    this.#shown = { step, notice };
    const { activeElement, body } = this.ownerDocument;
    const hasFocus = this.matches(':focus-within');
    const isNews = before.step !== step || (notice && notice !== before.notice);
    const wasDropped = this.#hadFocus && !hasFocus;
    if (wasDropped || (isNews && (hasFocus || activeElement === body)))
      this.renderRoot.querySelector<HTMLElement>(notice ? '.notice[role]' : '.title')?.focus();
  }

  #step(view: View) {
    const { step } = view.flow;
    if (step.name === 'sending') return sendingView(view, step);
    if (step.name === 'done') return doneView(view, step);
    return step.name === 'reviewing' ? reviewingView(view, step.review) : choosingView(view);
  }

  override render() {
    if (!this.#language) return nothing;
    const view = this.#view;
    // The page's own words may be in the page's language.
    const lang = this.#language.locale ?? (this.words ? nothing : 'en');
    return html`<div class="frame ${this.#dragging ? 'dragging' : ''}" part="frame" lang=${lang} @focusin=${() => this.#awaitReact()} @dragover=${this.#drag} @dragleave=${this.#drag} @drop=${this.#drag}>
      ${noticeView(view)} ${this.#step(view)}
    </div>`;
  }
}
