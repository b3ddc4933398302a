// Where a client leaves word for its upload over HTTP, which is running in another request.
//
// In a Worker, one request may not touch another's timers or streams. So the two share plain data alone, and poll it.
import type { ErrorBody, Word } from '../../../upload/protocol.js';
import { refusal, stoppedShort } from '../refusal.js';

export const POLL_MS = 25;
const ROLLBACK_MS = 3000;
const REMEMBERED_UPLOADS = 1000;

export interface Slip {
  word?: Word;
  /** How many words have come. */
  heard: number;
  reachedCommit: boolean;
  isOver: boolean;
  /** Why it failed, for a client whose connection broke before it could hear. */
  error?: ErrorBody;
}

export const nextPoll = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, POLL_MS));

export class Desk {
  /** Those that are running, and the latest of the rest, oldest first. */
  readonly #slips = new Map<string, Slip>();

  /** A browser sends a request again if its connection breaks before the answer, and the rows must not be stored twice. */
  open(id: string): Slip {
    const earlier = this.#slips.get(id);
    if (earlier?.reachedCommit)
      throw refusal(409, '08007', 'this upload came twice, and the outcome of the first is unknown');
    if (earlier?.word === 'abort') throw stoppedShort();
    if (earlier) earlier.word = 'abort';
    const slip: Slip = { heard: 0, reachedCommit: false, isOver: false };
    this.#slips.set(id, slip);
    for (const [oldest, { isOver }] of this.#slips) {
      if (this.#slips.size <= REMEMBERED_UPLOADS) break;
      if (isOver) this.#slips.delete(oldest);
    }
    return slip;
  }

  /** 204 if the upload will heed the word, 200 with its error if it had failed, 409 if it is too late, and 404 if the upload is not here. */
  async tell(id: string, word: Word): Promise<Response> {
    const slip = this.#slips.get(id);
    if (!slip || slip.reachedCommit) return new Response(null, { status: slip ? 409 : 404 });
    const { error } = slip;
    slip.heard++;
    if (word === 'abort' || (word === 'commit' && !slip.word)) slip.word = word;
    for (let waited = 0; word === 'abort' && !slip.isOver && waited < ROLLBACK_MS; waited += POLL_MS) await nextPoll();
    return error ? Response.json(error) : new Response(null, { status: 204 });
  }
}
