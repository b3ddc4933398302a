// Splits the body of an upload over HTTP into messages. Each is preceded by its length, whose top bit marks JSON.
import { decodeText, NO_BYTES, viewOf } from '../../../base/bytes.js';
import { MAX_MESSAGE_BYTES } from '../../../transport/channel.js';
import { FRAME_HEADER_BYTES, TEXT_FRAME } from '../../../upload/protocol.js';
import type { Call } from '../call.js';
import { badRequest, uploadIncomplete } from '../http-error.js';

export interface Body {
  /** Gives chunks that are not empty, and then `null`. */
  read(): Promise<Uint8Array | null>;
}

/** Splits a buffer that holds only whole binary frames. */
export function* splitFrames(bytes: Uint8Array): Generator<Uint8Array> {
  for (let at = 0; at < bytes.length; ) {
    const start = at + FRAME_HEADER_BYTES;
    at = start + viewOf(bytes).getUint32(at);
    yield bytes.subarray(start, at);
  }
}

export class Frames {
  readonly #call: Call;
  readonly #body: Body;
  #buffer: Uint8Array = NO_BYTES;
  #rest: Uint8Array = NO_BYTES;

  constructor(call: Call, body: Body) {
    this.#call = call;
    this.#body = body;
  }

  async #take(length: number): Promise<Uint8Array> {
    if (this.#buffer.length < length) this.#buffer = new Uint8Array(length);
    for (let at = 0; at < length; ) {
      if (this.#rest.length === 0) {
        const more = await this.#body.read();
        if (!more) throw uploadIncomplete();
        this.#rest = more;
        this.#call.touch();
      }
      const part = this.#rest.subarray(0, length - at);
      this.#buffer.set(part, at);
      this.#rest = this.#rest.subarray(part.length);
      at += part.length;
    }
    return this.#buffer.subarray(0, length);
  }

  /** The next message. Its bytes are valid until the next call. */
  async next(): Promise<string | Uint8Array> {
    const header = viewOf(await this.#take(FRAME_HEADER_BYTES)).getUint32(0);
    const length = header % TEXT_FRAME;
    if (length > MAX_MESSAGE_BYTES) throw badRequest(`a message is longer than ${MAX_MESSAGE_BYTES} bytes`);
    const content = await this.#take(length);
    return header >= TEXT_FRAME ? decodeText(content) : content;
  }

  async expectEnd(): Promise<void> {
    if (this.#rest.length > 0 || (await this.#body.read())) throw badRequest('the body goes on after its end');
  }
}
