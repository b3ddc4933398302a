// SCRAM-SHA-256 (RFC 5802 and 7677) on Web Crypto, with tls-server-end-point binding (RFC 5929).
import { concatBytes, encodeText, toHex } from '../base/bytes.js';
import { CopyError } from '../base/error.js';

// A hostile server could otherwise keep a core busy for hours, out of any abort's reach.
const MAX_ITERATIONS = 10_000_000;

type Bytes = Uint8Array<ArrayBuffer>;

const toBase64 = (bytes: Uint8Array) => btoa(String.fromCharCode(...bytes));
const fromBase64 = (text: string) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const digest = async (name: string, bytes: Uint8Array) =>
  new Uint8Array(await crypto.subtle.digest(name, new Uint8Array(bytes)));

async function hmac(key: Bytes, text: string): Promise<Bytes> {
  const imported = await crypto.subtle.importKey('raw', key, { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']);
  return new Uint8Array(await crypto.subtle.sign('HMAC', imported, encodeText(text)));
}

async function saltPassword(password: string, salt: Bytes, iterations: number): Promise<Bytes> {
  const key = await crypto.subtle.importKey('raw', encodeText(password), 'PBKDF2', false, ['deriveBits']);
  return new Uint8Array(
    await crypto.subtle.deriveBits({ name: 'PBKDF2', hash: 'SHA-256', salt, iterations }, key, 256),
  );
}

const SPACES = /[\u00a0\u1680\u2000-\u200b\u202f\u205f\u3000]/g;
const INVISIBLE = /[\u00ad\u1806\u200c\u2060\ufeff]|\u034f|[\u180b-\u180d]|\u200d|[\ufe00-\ufe0f]/g;
// Controls and the like, and the blocks that Unicode 3.2 lacked, the emoji among them.
const isProhibited = (text: string) => /[\p{C}\u2028\u2029\u2ff0-\u2ffb\ufffc\ufffd\u{1d800}-\u{1ffff}]/u.test(text);
const RIGHT_TO_LEFT = /[\u05be-\u05f4\u061b-\u064a\u066d-\u06d5\ufb1f-\ufdfc\ufe70-\ufefc]/;

/** SASLprep. As PostgreSQL does, leaves a password that the profile would refuse as it is. */
function prepare(password: string): string {
  // Most passwords are ASCII, which stays as it is, and the patterns below are slow to compile.
  if (/^[ -~]*$/.test(password)) return password;
  const mapped = password.replace(SPACES, ' ').replace(INVISIBLE, '');
  const mixed =
    RIGHT_TO_LEFT.test(mapped) &&
    (/[\p{Lu}\p{Ll}]/u.test(mapped) ||
      !RIGHT_TO_LEFT.test(mapped.at(0) ?? '') ||
      !RIGHT_TO_LEFT.test(mapped.at(-1) ?? ''));
  return !mapped || mixed || isProhibited(mapped) ? password : mapped.normalize('NFKC');
}

/** Where a DER element's content starts and ends. */
function derContent(der: Uint8Array, at: number): [number, number] {
  const first = der[at + 1] ?? 0;
  const start = at + 2 + (first < 0x80 ? 0 : first - 0x80);
  return [
    start,
    start + (first < 0x80 ? first : der.subarray(at + 2, start).reduce((sum, byte) => sum * 256 + byte, 0)),
  ];
}

/** By the OIDs of RSA, ECDSA and RSA-PSS signatures. MD5 and SHA-1 are replaced by SHA-256. */
const SIGNATURE_HASHES: [string, RegExp][] = [
  ['SHA-512', /2a864886f70d01010d|2a8648ce3d040304|608648016503040203/],
  ['SHA-384', /2a864886f70d01010c|2a8648ce3d040303|608648016503040202/],
  ['SHA-256', /2a864886f70d01010[45ab]|2a8648ce3d04(01|0302)/],
];

/** `undefined` for a signature with no hash of its own, such as Ed25519. */
export async function endPointBinding(certificate: Uint8Array): Promise<Uint8Array | undefined> {
  const [, bodyEnd] = derContent(certificate, derContent(certificate, 0)[0]);
  const algorithm = toHex(certificate.subarray(...derContent(certificate, bodyEnd)));
  const [hash] = SIGNATURE_HASHES.find(([, pattern]) => pattern.test(algorithm)) ?? [];
  return hash ? digest(hash, certificate) : undefined;
}

function fail(why: string): never {
  throw new CopyError(`SCRAM authentication failed: ${why}`, { code: '28000' });
}

export class Scram {
  readonly #nonce = toBase64(crypto.getRandomValues(new Uint8Array(18)));
  readonly #header: string;
  readonly #binding: Uint8Array;
  #serverSignature: string | undefined;

  /**
   * `'unoffered'` tells the server that we support channel binding, so that it notices if its offer was removed on the
   * way.
   */
  constructor(binding: Uint8Array | 'unoffered' | undefined) {
    if (!crypto.subtle) {
      throw new CopyError('SCRAM needs Web Crypto, which a page has only over HTTPS or on localhost', {
        code: 'UNSUPPORTED_RUNTIME',
      });
    }
    this.#header = !binding ? 'n,,' : binding === 'unoffered' ? 'y,,' : 'p=tls-server-end-point,,';
    this.#binding = concatBytes([encodeText(this.#header), typeof binding === 'object' ? binding : new Uint8Array()]);
  }

  first(): string {
    return `${this.#header}n=,r=${this.#nonce}`;
  }

  async final(challenge: string, password: string): Promise<string> {
    const [, nonce, salt, count] = /^r=([^,]+),s=([\w+/=]+),i=([1-9]\d*)/.exec(challenge) ?? [];
    if (!nonce?.startsWith(this.#nonce) || nonce === this.#nonce || !salt) fail("the server's challenge is malformed");
    if (Number(count) > MAX_ITERATIONS) fail(`the server asks for more than ${MAX_ITERATIONS} iterations`);

    const salted = await saltPassword(prepare(password), fromBase64(salt), Number(count));
    const unproven = `c=${toBase64(this.#binding)},r=${nonce}`;
    const transcript = `n=,r=${this.#nonce},${challenge},${unproven}`;
    const clientKey = await hmac(salted, 'Client Key');
    const signature = await hmac(await digest('SHA-256', clientKey), transcript);
    this.#serverSignature = toBase64(await hmac(await hmac(salted, 'Server Key'), transcript));
    return `${unproven},p=${toBase64(clientKey.map((byte, i) => byte ^ (signature[i] as number)))}`;
  }

  verify(outcome: string): void {
    if (!this.#serverSignature || outcome.split(',')[0] !== `v=${this.#serverSignature}`) {
      fail('the server does not know the password');
    }
  }
}
