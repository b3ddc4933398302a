// The interface of the three ways to send an upload's body over HTTP: as a stream, as a Blob or in parts.
import { settlesWithin, untilAborted } from '../../base/async.js';

export interface PostRequest {
  url: URL;
  /** Asked for each request, so that a token can be renewed. */
  headers(): Promise<Record<string, string>>;
  /** Only in a browser. */
  credentials: RequestCredentials | undefined;
  signal: AbortSignal;
  /** How many of the file's bytes have left so far. */
  onSent(dataBytes: number): void;
  /** Gets the answer in pieces that are cut anywhere. */
  onText(text: string, status: number): Promise<void>;
}

export interface Post {
  /** The status, once the answer has ended. */
  readonly answered: Promise<number>;
  /** False only if the body's end has surely not left this machine. */
  readonly mayBeWhole: boolean;
  /** `dataBytes` is how much of the file the piece stands for. Resolves when there is room for more. */
  write(piece: Uint8Array, dataBytes: number): Promise<void>;
  /** Writes the last piece. */
  end(piece: Uint8Array): void;
}

export async function readAnswer(
  response: Response,
  { onText, signal }: Pick<PostRequest, 'onText' | 'signal'>,
  silenceMs?: number,
): Promise<void> {
  const reader = response.body?.getReader();
  const decoder = new TextDecoder();
  while (reader) {
    // In Node, a read may never settle once its fetch is aborted, and the timer would then keep the process running.
    const reading = untilAborted(reader.read(), signal);
    if (silenceMs && !(await settlesWithin(reading, silenceMs)))
      throw new Error(`the gateway said nothing for ${silenceMs} ms`);
    const { value } = await reading;
    if (!value) return;
    await onText(decoder.decode(value, { stream: true }), response.status);
  }
}
