// Where messages end in a byte stream. A framing is given what has arrived, who sent it, and their first
// message, unless this is it. It returns the length of the message at the start, once that is known.

/** For a stream that is not understood, such as TLS. */
export const asItComes = (bytes) => bytes.length;

/** Without TLS. Only a client's first message has no type byte. */
export function postgres(bytes, from, first) {
  const start = !first && from === 'client' ? 0 : 1;
  return bytes.length < start + 4 ? undefined : start + bytes.readUInt32BE(start);
}

export function webSocket(bytes, _from, first) {
  if (!first) return bytes.includes('\r\n\r\n') ? bytes.indexOf('\r\n\r\n') + 4 : undefined;
  // An upload whose handshake failed goes on over plain HTTP.
  if (!/^upgrade: websocket/im.test(first.toString('latin1'))) return bytes.length;
  if (bytes.length < 2) return undefined;
  const [short, mask] = [bytes[1] & 127, bytes[1] & 128 ? 4 : 0];
  const extra = { 126: 2, 127: 8 }[short] ?? 0;
  if (bytes.length < 2 + extra) return undefined;
  const payload = extra === 8 ? bytes.readUInt32BE(6) : extra ? bytes.readUInt16BE(2) : short;
  return 2 + extra + mask + payload;
}

export const isCancelRequest = (bytes) => bytes.length >= 16 && bytes.readUInt32BE(4) === 80877102;
