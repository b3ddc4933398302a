// TCP and TLS in a Cloudflare Worker.
import { connect, type Socket } from 'cloudflare:sockets';
import { ignore, untilAborted } from '../base/async.js';
import { CopyError } from '../base/error.js';
import {
  type ReadingPacer,
  type SocketAddress,
  type SocketTransport,
  type TlsSettings,
  UntrustedServer,
} from './transport.js';

// Without a buffer of ours, each read gives at most 4 KiB.
const READ_BYTES = 256 * 1024;
const BYTES_BETWEEN_PAUSES = 2 * 1024 * 1024;

/**
 * While one socket always has data, workerd serves no timer and no other socket, so a cancel would never be noticed.
 */
export function readingPacer(): ReadingPacer {
  let readSincePause = 0;
  return (bytes) => {
    readSincePause += bytes;
    if (readSincePause < BYTES_BETWEEN_PAUSES) return undefined;
    readSincePause = 0;
    return new Promise((resolve) => setTimeout(resolve, 1));
  };
}

function unsupported(setting: string): CopyError {
  return new CopyError(`${setting} cannot be honoured: a Worker's sockets do not take it`, {
    code: 'UNSUPPORTED_SETTING',
  });
}

class WorkerdSocket implements SocketTransport {
  readonly certificate = undefined;
  readonly #socket: Socket;
  readonly #reader: ReadableStreamBYOBReader;
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  #buffer = new ArrayBuffer(READ_BYTES);
  #destroyed = false;
  readonly #pace = readingPacer();
  #pause: Promise<void> | undefined;

  /** A failed handshake shows only as a first read that brings nothing. */
  #inHandshake: boolean;

  constructor(socket: Socket, inHandshake = false) {
    this.#inHandshake = inHandshake;
    this.#socket = socket;
    this.#reader = socket.readable.getReader({ mode: 'byob' });
    this.#writer = socket.writable.getWriter();
    // A failure shows in `read`.
    socket.opened.catch(ignore);
    socket.closed.catch(ignore);
  }

  async read(): Promise<Uint8Array | null> {
    if (this.#pause) await this.#pause;
    const { value, error } = await this.#reader.read(new Uint8Array(this.#buffer)).then(
      (next) => ({ value: next.done ? undefined : next.value, error: undefined }),
      (error: unknown) => ({ value: undefined, error }),
    );
    if (this.#destroyed) return null;
    if (!value && this.#inHandshake)
      throw new UntrustedServer(
        'TLS failed. A Worker needs a certificate with the right name, from public authorities',
      );
    if (error) throw error;
    if (!value) return null;
    this.#inHandshake = false;
    this.#pause = this.#pace(value.length);
    this.#buffer = value.buffer;
    return value.slice();
  }

  write(bytes: Uint8Array): Promise<void> {
    return this.#writer.write(bytes).catch(ignore);
  }

  destroy(): void {
    this.#destroyed = true;
    this.#reader.cancel().catch(ignore);
    this.#writer.abort().catch(ignore);
    this.#socket.close().catch(ignore);
  }

  /** A Worker always verifies the name, and against public authorities alone. */
  async startTls(settings: TlsSettings): Promise<SocketTransport> {
    for (const name of ['ca', 'cert', 'key', 'crl', 'minVersion', 'maxVersion'] as const)
      if (settings[name] !== undefined) throw unsupported(`the TLS setting ${name}`);
    this.#reader.releaseLock();
    this.#writer.releaseLock();
    const socket = this.#socket.startTls(settings.servername ? { expectedServerHostname: settings.servername } : {});
    return new WorkerdSocket(socket, true);
  }
}

export async function openSocket(address: SocketAddress, signal: AbortSignal): Promise<SocketTransport> {
  if ('path' in address) throw new CopyError('a Worker has no Unix sockets', { code: 'UNSUPPORTED_RUNTIME' });
  const hostname = address.host.includes(':') ? `[${address.host}]` : address.host;
  const socket = connect({ hostname, port: address.port }, { secureTransport: 'starttls', allowHalfOpen: false });
  const transport = new WorkerdSocket(socket);
  try {
    await untilAborted(socket.opened, signal);
    return transport;
  } catch (error) {
    transport.destroy();
    throw error;
  }
}
