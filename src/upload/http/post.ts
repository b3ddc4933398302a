// One POST whose body is written bit by bit, and whose answer is read as it comes.

export interface PostRequest {
  url: URL;
  headers: Record<string, string>;
  credentials: RequestCredentials;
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
  /** `dataBytes` is how much of the file the part stands for. Resolves when there is room for more. */
  write(part: Uint8Array, dataBytes: number): Promise<void>;
  /** Writes the last part. */
  end(part: Uint8Array): void;
}
