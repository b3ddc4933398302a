// Verifies and decompresses an upload's chunks, and checks at the end that they make up the whole file.
import { joinChecksums } from '../../core/stateless.js';
import { CRC_BYTES, checksumOfChunk, decompressChunk, verifyChunk } from '../../upload/chunks.js';
import type { EndMessage } from '../../upload/protocol.js';
import type { Call } from './call.js';
import { httpError, uploadIncomplete } from './http-error.js';
import { checkExpansion } from './import.js';

const damaged = (what: string) =>
  httpError(400, 'CHECKSUM_MISMATCH', `the CRC32C of ${what} is wrong, so nothing was stored`);

export class IncomingFile {
  chunks = 0;
  /** The bytes received, before any decompression. */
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
    const plain = verifyChunk(message);
    const data = plain ?? (await decompressChunk(message));
    if (!data) throw damaged(`chunk ${number}`);
    this.chunks = number;
    this.sentBytes += message.length - CRC_BYTES;
    this.#bytes += data.length;
    this.#crc32c = joinChecksums(this.#crc32c, checksumOfChunk(message), data.length);
    if (!plain) checkExpansion(this.#call, this.sentBytes, this.#bytes);
    return data;
  }

  end({ bytes, crc32c }: EndMessage): null {
    if (bytes !== this.#bytes) throw uploadIncomplete();
    if (crc32c !== this.#crc32c) throw damaged('the whole file');
    return null;
  }
}
