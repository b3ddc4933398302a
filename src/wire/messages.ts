// The server's messages. pg-protocol parses all but CopyData, which comes once for each row and is
// stripped in bulk by the core.

import { Parser } from 'pg-protocol/dist/parser.js';
import { concatBytes, NO_BYTES, viewOf } from '../base/bytes.js';
import { CopyError, messageOf } from '../base/error.js';
import type { PayloadBuffer } from '../core/frames.js';
import { type StrippedFrames, stripFrames } from '../core/frames.js';
import type { ServerReport } from './server-error.js';

export interface Field {
  name: string;
  columnID: number;
  dataTypeID: number;
  dataTypeModifier: number;
}

export type Message =
  | { name: 'authenticationOk' | 'authenticationCleartextPassword' | 'emptyQuery' }
  | { name: 'copyInResponse' | 'copyOutResponse' }
  | { name: 'authenticationMD5Password'; salt: Uint8Array }
  | { name: 'authenticationSASL'; mechanisms: string[] }
  | { name: 'authenticationSASLContinue' | 'authenticationSASLFinal'; data: string }
  | { name: 'backendKeyData'; processID: number; secretKey: number }
  | { name: 'parameterStatus'; parameterName: string; parameterValue: string }
  | { name: 'readyForQuery'; status: string }
  | { name: 'rowDescription'; fields: Field[] }
  | { name: 'parameterDescription'; dataTypeIDs: number[] }
  | { name: 'dataRow'; fields: (string | null)[] }
  | { name: 'commandComplete'; text: string }
  | ({ name: 'error' } & ServerReport)
  | ({ name: 'notice' } & ServerReport)
  | ({ name: 'copyData' } & StrippedFrames);

const HEADER_BYTES = 5;
const COPY_DATA = 0x64;
const MESSAGE_TYPES = '123ACDEGHIKNRSTVWZcdnstv';
// Nothing that the server sends is longer than it can allocate.
const MAX_MESSAGE_BYTES = 2 ** 30 + 1024;
const MAX_STARTUP_MESSAGE_BYTES = 64 * 1024;

export function protocolViolation(reason: string, cause?: unknown): CopyError {
  return new CopyError(`the server broke PostgreSQL's protocol: ${reason}`, { code: '08P01', cause });
}

export class MessageReader {
  /** Until this is set, a long message means that the peer is not PostgreSQL. */
  authenticated = false;
  /** A longer CopyData message is reported in `tooLong`. */
  copyDataLimit = MAX_MESSAGE_BYTES;
  /** Where the payloads of CopyData go, if not with their messages. */
  buffer: PayloadBuffer | undefined;
  readonly #parser = new Parser();
  #cutHeader: Uint8Array = NO_BYTES;
  #copyDataLeft = 0;
  #otherLeft = 0;

  /** Keeps no reference to the chunk, so the caller may reuse it. */
  *read(chunk: Uint8Array): Generator<Message> {
    let bytes = this.#cutHeader.length ? concatBytes([this.#cutHeader, chunk]) : chunk;
    while (bytes.length >= (this.#copyDataLeft || this.#otherLeft ? 1 : HEADER_BYTES)) {
      const others = this.#copyDataLeft ? 0 : this.#measureOthers(bytes);
      if (others) {
        yield* this.#parse(bytes.subarray(0, others));
        bytes = bytes.subarray(others);
      } else {
        const stripped = stripFrames(bytes, this.#copyDataLeft, this.copyDataLimit, this.buffer);
        this.#copyDataLeft = stripped.frameLeft;
        bytes = bytes.subarray(stripped.used);
        yield { name: 'copyData', ...stripped };
      }
    }
    this.#cutHeader = bytes.length ? new Uint8Array(bytes) : NO_BYTES;
  }

  /** How many bytes at the start belong to messages other than CopyData. */
  #measureOthers(bytes: Uint8Array): number {
    const view = viewOf(bytes);
    let end = this.#otherLeft;
    while (end + HEADER_BYTES <= bytes.length) {
      const type = view.getUint8(end);
      const length = view.getInt32(end + 1);
      const limit = this.authenticated ? MAX_MESSAGE_BYTES : MAX_STARTUP_MESSAGE_BYTES;
      if (length < 4 || length > limit || !MESSAGE_TYPES.includes(String.fromCharCode(type))) {
        throw protocolViolation('a message has an impossible type or length. Is this a PostgreSQL server?');
      }
      if (type === COPY_DATA) break;
      end += 1 + length;
      // What follows in this chunk may already be past authentication.
      if (!this.authenticated) break;
    }
    this.#otherLeft = Math.max(end - bytes.length, 0);
    return end - this.#otherLeft;
  }

  #parse(bytes: Uint8Array): Message[] {
    const messages: Message[] = [];
    try {
      // The parser holds on to the start of a message that is cut off, so it gets a copy.
      this.#parser.parse(Buffer.from(bytes), (message) => messages.push(message as Message));
    } catch (cause) {
      if (this.authenticated) throw protocolViolation(messageOf(cause), cause);
      throw new CopyError('the server asks for a kind of authentication that is not supported', {
        code: '28000',
        cause,
      });
    }
    return messages;
  }
}

/** The header of a CopyData message, which can be sent ahead of its payload to spare a copy. */
export function copyDataHeader(payloadBytes: number): Uint8Array {
  const header = Uint8Array.of(COPY_DATA, 0, 0, 0, 0);
  viewOf(header).setInt32(1, 4 + payloadBytes);
  return header;
}
