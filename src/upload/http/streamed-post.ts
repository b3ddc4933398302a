// A POST for Node, Deno, Bun and Workers, whose fetch takes a stream.
import { ignore } from '../../base/async.js';
import { type Post, type PostRequest, readAnswer } from './post.js';

// Node's fetch keeps a copy of the whole body unless a redirect is an error, which a Worker does not allow.
const REDIRECT = globalThis.navigator?.userAgent === 'Cloudflare-Workers' ? 'manual' : 'error';

async function exchange({ url, headers, signal, onText }: PostRequest, body: ReadableStream): Promise<number> {
  const init = { method: 'POST', signal, body, duplex: 'half', redirect: REDIRECT, window: null } as const;
  const response = await fetch(url, { ...init, headers: await headers() });
  await readAnswer(response, { onText, signal });
  return response.status;
}

export class StreamedPost implements Post {
  readonly answered: Promise<number>;
  mayBeWhole = false;
  readonly #request: PostRequest;
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  #sentBytes = 0;
  #lastPart: Uint8Array | undefined;

  constructor(request: PostRequest) {
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
      // It runs only when fetch asks for a part.
      transform: (part, controller) => {
        request.signal.throwIfAborted();
        this.mayBeWhole ||= part === this.#lastPart;
        controller.enqueue(part);
      },
    });
    this.#request = request;
    this.#writer = writable.getWriter();
    this.answered = exchange(request, readable);
  }

  end(part: Uint8Array): void {
    this.#lastPart = part;
    Promise.all([this.#writer.write(part), this.#writer.close()]).catch(ignore);
  }

  async write(part: Uint8Array, dataBytes: number): Promise<void> {
    await this.#writer.write(part);
    this.#sentBytes += dataBytes;
    this.#request.onSent(this.#sentBytes);
  }
}
