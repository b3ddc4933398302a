// The interfaces for byte streams, and for what each runtime must provide.
import type { Channel } from './channel.js';

/** A byte pipe with back-pressure both ways. */
export interface Transport {
  /** The next chunk, which is the caller's to keep, or `null` once the other side has closed. */
  read(): Promise<Uint8Array | null>;
  /** As `read`, but the chunk is valid only until the next call. */
  readView?(): Promise<Uint8Array | null>;
  /**
   * Takes ownership of the bytes, and resolves when there is room for more. A failure shows in `read`. A transport that
   * can tell when it is done with the bytes then calls `recycle`.
   */
  write(bytes: Uint8Array, recycle?: () => void): Promise<void>;
  /** Drops the connection at once, and settles every wait. */
  destroy(): void;
}

export interface SocketTransport extends Transport {
  /** Fails if bytes have already arrived, since they would pass for encrypted ones. */
  startTls(settings: TlsSettings): Promise<SocketTransport>;
  /** The server's certificate in DER, once TLS is on, where the runtime gives it. */
  readonly certificate: Uint8Array | undefined;
}

/** The TLS handshake failed, most likely over the server's certificate. */
export class UntrustedServer extends Error {}

export type Pem = string | Uint8Array;

export interface TlsOptions {
  /** The authorities to trust. Giving one turns verification on. */
  ca?: Pem | readonly Pem[] | undefined;
  cert?: Pem | undefined;
  key?: Pem | undefined;
  /** The name to ask for and to verify, if it is not the host. */
  servername?: string | undefined;
}

export interface TlsSettings extends TlsOptions {
  host: string;
  verify: 'none' | 'chain' | 'name';
  passphrase?: string | undefined;
  crl?: Pem | undefined;
  minVersion?: string | undefined;
  maxVersion?: string | undefined;
}

export type SocketAddress = { host: string; port: number } | { path: string };

// A peer that disappears without closing is noticed only by TCP's keep-alive probes.
export const KEEP_ALIVE_MS = 30_000;

export interface DialOptions {
  /** How long a connection is quiet before TCP probes it, where the runtime lets us say. 0 is never. */
  keepAliveMs?: number | undefined;
  /** How long TCP's handshake may take. */
  tcpTimeoutMs?: number | undefined;
}

/** Called with the size of each read. If it returns a promise, the reader pauses so that other events can run. */
export type ReadingPacer = (bytes: number) => Promise<void> | undefined;

/** What differs between runtimes. The `#platform` import picks one. */
export interface Platform {
  variable(name: string): string | undefined;
  userName(): string | undefined;
  /** `undefined` if there is no such file. A leading `~/` marks one of libpq's default files, by its place on Unix. */
  readFile(path: string, secret?: boolean): Promise<Uint8Array | undefined>;
  /** A name's addresses, where the runtime lets us dial them ourselves. */
  lookUp?(host: string): Promise<string[] | undefined>;
  openSocket(address: SocketAddress, signal: AbortSignal, options?: DialOptions): Promise<SocketTransport>;
  openWebSocket(url: URL, tls: TlsOptions | undefined, signal: AbortSignal, options?: DialOptions): Promise<Channel>;
  /** For runtimes in which a busy socket would starve the rest of the program. */
  readingPacer?(): ReadingPacer;
  md5(bytes: Uint8Array): Promise<Uint8Array>;
}

/** Bytes read ahead of the consumer before the other side is held back. */
export const READ_AHEAD_BYTES = 1024 * 1024;

export const isLoopback = (hostname: string): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
