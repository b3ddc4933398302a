import { connect as connectSocket, isIP, type Socket } from 'node:net';
import type { ConnectionOptions, SecureVersion, TLSSocket } from 'node:tls';
import { type Deferred, deferred, untilAborted } from '../base/async.js';
import { Inbox } from '../base/inbox.js';
import {
  type DialOptions,
  KEEP_ALIVE_MS,
  type Pem,
  READ_AHEAD_BYTES,
  type SocketAddress,
  type SocketTransport,
  type TlsOptions,
  type TlsSettings,
} from './transport.js';

// The server sends whenever its small buffer is full, so a read of that size means that more is
// coming. Every layer above pays by the chunk, so such reads are gathered for a moment.
const SERVER_BUFFER_BYTES = 8192;
const GATHER_BYTES = 256 * 1024;
const GATHER_MS = 2;

const pem = (value: Pem | undefined) => (value === undefined || typeof value === 'string' ? value : Buffer.from(value));

export function secureContextOptions({ ca, cert, key }: TlsOptions): Pick<ConnectionOptions, 'ca' | 'cert' | 'key'> {
  return {
    ca: ca === undefined ? undefined : [ca].flat().map((one) => pem(one) as string | Buffer),
    cert: pem(cert),
    key: pem(key),
  };
}

function ready(socket: Socket, event: string): Promise<void> {
  return new Promise((resolve, reject) => {
    socket.once(event, resolve).once('error', reject);
    socket.once('close', () => reject(new Error('the connection closed')));
  });
}

class NodeSocket implements SocketTransport {
  readonly #socket: Socket;
  readonly #inbox = new Inbox(READ_AHEAD_BYTES);
  #drained: Deferred<void> | undefined;
  #gathered: Uint8Array[] = [];
  #gatheredBytes = 0;
  #gatherTimer: NodeJS.Timeout | undefined;

  constructor(socket: Socket) {
    this.#socket = socket;
    socket.on('data', this.#receive);
    socket.on('drain', this.#release);
    socket.on('error', (error) => this.#end(error));
    socket.on('end', () => this.#end());
    socket.on('close', () => {
      this.#end();
      this.#release();
    });
  }

  readonly #receive = (chunk: Uint8Array) => {
    this.#gathered.push(chunk);
    this.#gatheredBytes += chunk.length;
    if (chunk.length < SERVER_BUFFER_BYTES || this.#gatheredBytes >= GATHER_BYTES) this.#deliver();
    else this.#gatherTimer ??= setTimeout(this.#deliver, GATHER_MS);
  };

  readonly #deliver = () => {
    clearTimeout(this.#gatherTimer);
    const chunks = this.#gathered;
    [this.#gathered, this.#gatheredBytes, this.#gatherTimer] = [[], 0, undefined];
    const room = this.#inbox.push(chunks.length === 1 ? (chunks[0] as Uint8Array) : Buffer.concat(chunks));
    if (!room) return;
    this.#socket.pause();
    room.then(() => this.#socket.resume());
  };

  #end(error?: Error): void {
    this.#deliver();
    this.#inbox.end(error);
  }

  readonly #release = () => {
    this.#drained?.resolve();
    this.#drained = undefined;
  };

  get certificate(): Uint8Array | undefined {
    return (this.#socket as Partial<TLSSocket>).getPeerCertificate?.().raw;
  }

  read(): Promise<Uint8Array | null> {
    return this.#inbox.read();
  }

  async write(bytes: Uint8Array): Promise<void> {
    const socket = this.#socket;
    if (!socket.writable) return;
    // Statements sent in one turn leave in one packet.
    socket.cork();
    process.nextTick(() => socket.uncork());
    if (socket.write(bytes)) return;
    this.#drained ??= deferred();
    await this.#drained.promise;
  }

  destroy(): void {
    this.#socket.destroy();
    this.#inbox.discard();
    this.#release();
  }

  async startTls(settings: TlsSettings): Promise<SocketTransport> {
    const tls = await import('node:tls');
    if (!this.#inbox.isEmpty || this.#gatheredBytes)
      throw new Error('the server sent unencrypted data before the TLS handshake');
    this.#socket.off('data', this.#receive);
    const name = settings.servername ?? settings.host;
    const secure = tls.connect({
      ...secureContextOptions(settings),
      socket: this.#socket,
      host: name,
      servername: isIP(name) ? undefined : name,
      ALPNProtocols: ['postgresql'],
      passphrase: settings.passphrase,
      crl: pem(settings.crl),
      minVersion: settings.minVersion as SecureVersion | undefined,
      maxVersion: settings.maxVersion as SecureVersion | undefined,
      rejectUnauthorized: settings.verify !== 'none',
      checkServerIdentity: (_, certificate) =>
        settings.verify === 'name' ? tls.checkServerIdentity(name, certificate) : undefined,
    });
    const transport = new NodeSocket(secure);
    await ready(secure, 'secureConnect');
    return transport;
  }
}

export async function openSocket(
  address: SocketAddress,
  signal: AbortSignal,
  { keepAliveMs = KEEP_ALIVE_MS }: DialOptions = {},
): Promise<SocketTransport> {
  const socket = connectSocket({
    ...address,
    noDelay: true,
    keepAlive: keepAliveMs > 0,
    keepAliveInitialDelay: keepAliveMs,
  });
  const transport = new NodeSocket(socket);
  try {
    await untilAborted(ready(socket, 'connect'), signal);
    return transport;
  } catch (error) {
    transport.destroy();
    throw error;
  }
}
