// A POST for browsers, to a gateway with no storage. Most cannot stream a request, and only XMLHttpRequest tells how much has been sent.
// So the body is gathered in a Blob, which the browser may keep on disk, and sent at the end.
import { deferred, onAbort } from '../../base/async.js';
import type { Post, PostRequest } from './post.js';

// A browser reports progress every 50 to 100 ms, and counts what is still in the system's buffers as sent. So only what
// left in the moment after its last report is unknown, however long ago that was.
const UNREPORTED_MS = 300;
const UNREPORTED_BYTES = 128 * 1024;

export class BlobPost implements Post {
  readonly #request: PostRequest;
  readonly #answer = deferred<number>();
  readonly #parts: Blob[] = [];
  #dataBytes = 0;
  #sending: { total: number; loaded: number; bytesPerMs: number } | undefined;

  constructor(request: PostRequest) {
    this.#request = request;
    onAbort(request.signal, this.#answer.reject);
  }

  get answered(): Promise<number> {
    return this.#answer.promise;
  }

  get mayBeWhole(): boolean {
    if (!this.#sending) return false;
    const { total, loaded, bytesPerMs } = this.#sending;
    return loaded === 0 || total - loaded <= UNREPORTED_BYTES + bytesPerMs * UNREPORTED_MS;
  }

  async write(part: Uint8Array, dataBytes: number): Promise<void> {
    this.#parts.push(new Blob([part as BlobPart]));
    this.#dataBytes += dataBytes;
  }

  end(part: Uint8Array): void {
    const body = new Blob([...this.#parts.splice(0), part as BlobPart]);
    this.#request
      .headers()
      .then((headers) => this.#send(body, headers))
      .catch(this.#answer.reject);
  }

  #send(body: Blob, headers: Record<string, string>): void {
    const { url, credentials, signal, onSent, onText } = this.#request;
    if (signal.aborted) return;
    const sending = { total: body.size, loaded: 0, bytesPerMs: 0 };
    const startedAt = performance.now();
    let reportedAt = startedAt;
    const xhr = new XMLHttpRequest();
    xhr.open('POST', url);
    xhr.withCredentials = credentials === 'include';
    for (const [name, value] of Object.entries(headers)) xhr.setRequestHeader(name, value);
    xhr.upload.onprogress = ({ loaded }) => {
      // After a failure, the count begins at zero again.
      if (loaded <= sending.loaded) return;
      const now = performance.now();
      sending.bytesPerMs = Math.max(loaded / (now - startedAt + 1), (loaded - sending.loaded) / (now - reportedAt + 1));
      sending.loaded = loaded;
      reportedAt = now;
      onSent(Math.floor(this.#dataBytes * (loaded / sending.total)));
    };
    let read = 0;
    let delivered = Promise.resolve();
    function deliver(): void {
      const text = xhr.responseText.slice(read);
      const { status } = xhr;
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
