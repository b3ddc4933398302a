// A POST for browsers. Most cannot stream a request, and only XMLHttpRequest tells how much has been sent.
// So the body is gathered in a Blob, which the browser may keep on disk, and sent at the end.
import { deferred, onAbort } from '../../base/async.js';
import type { Post, PostRequest } from './post.js';

// A browser reports progress late. Within this much of the end, the rest may have left since.
const UNREPORTED_BYTES = 1024 * 1024;
const UNREPORTED_MS = 2000;

export class BlobPost implements Post {
  readonly #request: PostRequest;
  readonly #answer = deferred<number>();
  readonly #parts: Blob[] = [];
  #dataBytes = 0;
  #sending: { total: number; loaded: number; startedAt: number; reportedAt: number } | undefined;

  constructor(request: PostRequest) {
    this.#request = request;
    onAbort(request.signal, this.#answer.reject);
  }

  get answered(): Promise<number> {
    return this.#answer.promise;
  }

  get mayBeWhole(): boolean {
    if (!this.#sending) return false;
    const { total, loaded, startedAt, reportedAt } = this.#sending;
    const rate = loaded / (reportedAt - startedAt + 1);
    const since = performance.now() - reportedAt + UNREPORTED_MS;
    return loaded === 0 || total - loaded <= UNREPORTED_BYTES + rate * since;
  }

  async write(part: Uint8Array, dataBytes: number): Promise<void> {
    this.#parts.push(new Blob([part as BlobPart]));
    this.#dataBytes += dataBytes;
  }

  end(part: Uint8Array): void {
    const { url, headers, credentials, signal, onSent, onText } = this.#request;
    if (signal.aborted) return;
    const body = new Blob([...this.#parts.splice(0), part as BlobPart]);
    const sending = { total: body.size, loaded: 0, startedAt: performance.now(), reportedAt: performance.now() };
    const xhr = new XMLHttpRequest();
    xhr.open('POST', url);
    xhr.withCredentials = credentials === 'include';
    for (const [name, value] of Object.entries(headers)) xhr.setRequestHeader(name, value);
    xhr.upload.onprogress = ({ loaded }) => {
      // After a failure, the count begins at zero again.
      if (loaded <= sending.loaded) return;
      Object.assign(sending, { loaded, reportedAt: performance.now() });
      onSent(Math.floor(this.#dataBytes * (loaded / sending.total)));
    };
    let [read, delivered] = [0, Promise.resolve()];
    function deliver(): void {
      const [text, { status }] = [xhr.responseText.slice(read), xhr];
      read += text.length;
      delivered = delivered.then(() => onText(text, status));
    }
    xhr.onprogress = deliver;
    xhr.onloadend = () => {
      deliver();
      const { status } = xhr;
      delivered.then(() =>
        status ? this.#answer.resolve(status) : this.#answer.reject(new Error('the request failed')),
      );
    };
    onAbort(signal, () => xhr.abort());
    this.#sending = sending;
    xhr.send(body);
  }
}
