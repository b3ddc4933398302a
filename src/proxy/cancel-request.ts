// Passes a CancelRequest through a tunnel that is at its limit of connections. A client cancels a statement on a second
// connection, so without this it could not stop the statements that keep the tunnel full.
import { deferred, ignore, onAbort } from '../base/async.js';
import { concatBytes, NO_BYTES, viewOf } from '../base/bytes.js';
import type { Channel } from '../transport/channel.js';
import type { Transport } from '../transport/transport.js';

// A client sends its first message as soon as its WebSocket is open.
const FIRST_MESSAGE_MS = 2000;
const CANCEL_CODE = 80877102;
const HEADER_BYTES = 8;
// The header, a process id, and a key of 4 to 256 bytes.
const SHORTEST_BYTES = 16;
const LONGEST_BYTES = 268;

/** The client's first message, if that is a CancelRequest. */
export function readCancelRequest(channel: Channel): Promise<Uint8Array | undefined> {
  const request = deferred<Uint8Array | undefined>();
  const timer = setTimeout(request.resolve, FIRST_MESSAGE_MS);
  let bytes: Uint8Array = NO_BYTES;
  channel.listen({
    message(data) {
      if (typeof data === 'string' || bytes.length > LONGEST_BYTES) return;
      bytes = concatBytes([bytes, data.subarray(0, LONGEST_BYTES + 1)]);
      if (bytes.length < HEADER_BYTES) return;
      const length = viewOf(bytes).getUint32(0);
      const code = viewOf(bytes).getUint32(4);
      if (code !== CANCEL_CODE || length < SHORTEST_BYTES || length > LONGEST_BYTES) request.resolve(undefined);
      else if (bytes.length >= length) request.resolve(bytes.subarray(0, length));
    },
    close: () => request.resolve(undefined),
  });
  return request.promise.finally(() => clearTimeout(timer));
}

/** Resolves once the database has closed the connection, by which it says that the backend was signalled. */
export async function passCancelRequest(request: Uint8Array, database: Transport, deadline: AbortSignal) {
  const stopListening = onAbort(deadline, () => database.destroy());
  await database.write(request);
  await database.read().catch(ignore);
  stopListening();
  database.destroy();
}
