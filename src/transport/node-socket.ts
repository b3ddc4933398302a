// TCP, Unix sockets and TLS on Node's modules.
import { connect as connectSocket, isIP, type OnReadOpts, type Socket } from 'node:net';
import type { ConnectionOptions, PeerCertificate, SecureVersion, TLSSocket } from 'node:tls';
import { type Deferred, deferred, settlesWithin, untilAborted } from '../base/async.js';
import { messageOf } from '../base/error.js';
import { Inbox } from '../base/inbox.js';
import { ReadBlocks } from './read-blocks.js';
import {
  type DialOptions,
  KEEP_ALIVE_MS,
  type Pem,
  READ_AHEAD_BYTES,
  type SocketAddress,
  type SocketTransport,
  type TlsOptions,
  type TlsSettings,
  UntrustedServer,
} from './transport.js';

// The server sends whenever its small buffer is full, so a read of that size means that more is coming. Waking up for
// each such read costs both ends more than the bytes do, so we pause briefly and let more data arrive.
const SERVER_BUFFER_BYTES = 8192;
const GATHER_MS = 1;
// Deno and Bun have the `onread` option, but not all of their versions honour it.
const READS_IN_PLACE = !process.versions.bun && !process.versions.deno;

const pem = (value: Pem | undefined) => (value === undefined || typeof value === 'string' ? value : Buffer.from(value));

export function secureContextOptions({ ca, cert, key }: TlsOptions): Pick<ConnectionOptions, 'ca' | 'cert' | 'key'> {
  return {
    ca: ca === undefined ? undefined : [ca].flat().map((one) => pem(one) as string | Buffer),
    cert: pem(cert),
    key: pem(key),
  };
}

/**
 * Node looks for an address only among a certificate's IP addresses. libpq also takes one that is written as a DNS name,
 * or as the common name of a certificate with no IP address, which is how many private servers are set up.
 */
function certifiesAddress({ subject, subjectaltname = '' }: PeerCertificate, host: string): boolean {
  if (!isIP(host)) return false;
  const names = subjectaltname.split(', ');
  if (names.includes(`DNS:${host}`)) return true;
  return [subject?.CN].flat()[0] === host && !names.some((name) => name.startsWith('IP Address:'));
}

class NodeSocket implements SocketTransport {
  readonly #socket: Socket;
  readonly #inbox = new Inbox(READ_AHEAD_BYTES);
  #drained: Deferred<void> | undefined;
  readonly #blocks = new ReadBlocks();
  #gatherTimer: NodeJS.Timeout | undefined;
  #isInboxFull = false;

  /** `open` may ignore its argument, as a TLS socket must. Its bytes then come as events. */
  constructor(open: (onread: OnReadOpts | undefined) => Socket) {
    const socket = open(READS_IN_PLACE ? { buffer: () => this.#blocks.room(), callback: this.#arrived } : undefined);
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

  /** False to stop reading until `#deliver` resumes it. */
  readonly #arrived = (length: number): boolean => {
    this.#blocks.fill(length);
    if (length < SERVER_BUFFER_BYTES || this.#blocks.isFull) this.#deliver();
    else this.#gatherTimer ??= setTimeout(this.#deliverAndResume, GATHER_MS);
    return !this.#gatherTimer && !this.#isInboxFull;
  };

  readonly #receive = (chunk: Uint8Array) => {
    for (let at = 0; at < chunk.length; ) {
      const room = this.#blocks.room();
      const part = chunk.subarray(at, at + room.length);
      room.set(part);
      at += part.length;
      this.#arrived(part.length);
    }
  };

  readonly #deliverAndResume = () => {
    this.#deliver();
    if (!this.#isInboxFull) this.#socket.resume();
  };

  #deliver(): void {
    clearTimeout(this.#gatherTimer);
    this.#gatherTimer = undefined;
    const room = this.#inbox.push(this.#blocks.take());
    if (!room || this.#isInboxFull) return;
    this.#isInboxFull = true;
    this.#socket.pause();
    room.then(() => {
      this.#isInboxFull = false;
      this.#socket.resume();
    });
  }

  ready(event: string): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#socket.once(event, resolve).once('error', reject);
      this.#socket.once('close', () => reject(new Error('the connection closed')));
    });
  }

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

  async readView(): Promise<Uint8Array | null> {
    const chunk = await this.#inbox.read();
    if (chunk) this.#blocks.markInUse(chunk);
    return chunk;
  }

  async read(): Promise<Uint8Array | null> {
    const chunk = await this.readView();
    return chunk && new Uint8Array(chunk);
  }

  async write(bytes: Uint8Array, recycle?: () => void): Promise<void> {
    const socket = this.#socket;
    if (!socket.writable) return;
    // Statements sent in the same tick leave in one packet.
    socket.cork();
    process.nextTick(() => socket.uncork());
    if (socket.write(bytes, recycle)) return;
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
    if (!this.#inbox.isEmpty || this.#blocks.waiting)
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
        settings.verify !== 'name' || certifiesAddress(certificate, name)
          ? undefined
          : tls.checkServerIdentity(name, certificate),
    });
    const transport = new NodeSocket(() => secure);
    await transport.ready('secureConnect').catch((cause) => {
      throw new UntrustedServer(messageOf(cause), { cause });
    });
    return transport;
  }
}

export async function lookUp(host: string): Promise<string[]> {
  if (isIP(host)) return [host];
  const found = await (await import('node:dns/promises')).lookup(host, { all: true });
  return [...new Set(found.map(({ address }) => address))];
}

export async function openSocket(
  address: SocketAddress,
  signal: AbortSignal,
  { keepAliveMs = KEEP_ALIVE_MS, tcpTimeoutMs }: DialOptions = {},
): Promise<SocketTransport> {
  const options = { ...address, noDelay: true, keepAlive: keepAliveMs > 0, keepAliveInitialDelay: keepAliveMs };
  const transport = new NodeSocket((onread) => connectSocket({ ...options, ...(onread && { onread }) }));
  try {
    const connected = untilAborted(transport.ready('connect'), signal);
    if (tcpTimeoutMs && !(await settlesWithin(connected, tcpTimeoutMs)))
      throw new Error(`no answer in ${tcpTimeoutMs / 1000} seconds`);
    await connected;
    return transport;
  } catch (error) {
    transport.destroy();
    throw error;
  }
}
