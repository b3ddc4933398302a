// Puts an upload's chunks together again, and proves that they are the whole file.
import { joinChecksums } from '../../core/stateless.js';
import { CRC_BYTES, checksumOfChunk, openChunk, unpackChunk } from '../../upload/chunks.js';
import type { Ending } from '../../upload/protocol.js';
import type { Call } from './call.js';
import { checkExpansion } from './import.js';
import { refusal, stoppedShort } from './refusal.js';

const damaged = (what: string) =>
  refusal(400, 'CHECKSUM_MISMATCH', `the CRC32C of ${what} is wrong, so nothing was stored`);

export class IncomingFile {
  chunks = 0;
  /** As they came, packed or not. */
  sentBytes = 0;
  readonly #call: Call;
  #bytes = 0;
  #crc32c = 0;

  constructor(call: Call) {
    this.#call = call;
  }

  async open(message: Uint8Array): Promise<Uint8Array> {
    const number = this.chunks + 1;
    if (message.length <= CRC_BYTES) throw damaged(`chunk ${number}`);
    const plain = openChunk(message);
    const data = plain ?? (await unpackChunk(message));
    if (!data) throw damaged(`chunk ${number}`);
    this.chunks = number;
    this.sentBytes += message.length - CRC_BYTES;
    this.#bytes += data.length;
    this.#crc32c = joinChecksums(this.#crc32c, checksumOfChunk(message), data.length);
    if (!plain) checkExpansion(this.#call, this.sentBytes, this.#bytes);
    return data;
  }

  end({ bytes, crc32c }: Ending): null {
    if (bytes !== this.#bytes) throw stoppedShort();
    if (crc32c !== this.#crc32c) throw damaged('the whole file');
    return null;
  }
}
