import { serialize } from 'pg-protocol/dist/serializer.js';
import { platform } from '#platform';
import { concatBytes, encodeText, toHex } from '../base/bytes.js';
import { CopyError } from '../base/error.js';
import { type Config, cannotHonour, findPassword, type Server } from './config.js';
import type { Link } from './dial.js';
import type { Message } from './messages.js';
import { endPointBinding, Scram } from './scram.js';

function refuse(message: string): never {
  throw new CopyError(message, { code: '28000' });
}

/** Answers the server's requests, and holds it to the methods that the settings allow. */
export class Authenticator {
  readonly #config: Config;
  readonly #server: Server;
  readonly #link: Link;
  #method = 'none';
  #scram: Scram | undefined;
  #bound = false;
  #verified = false;

  constructor(config: Config, server: Server, link: Link) {
    this.#config = config;
    this.#server = server;
    this.#link = link;
  }

  /** The reply to send, if the message needs one. */
  async answer(message: Message): Promise<Uint8Array | undefined> {
    const password = () => findPassword(this.#config, this.#server);
    switch (message.name) {
      case 'authenticationCleartextPassword':
        this.#choose('password');
        return serialize.password(await password());
      case 'authenticationMD5Password': {
        this.#choose('md5');
        const inner = toHex(await platform.md5(encodeText((await password()) + this.#config.user)));
        return serialize.password(`md5${toHex(await platform.md5(concatBytes([encodeText(inner), message.salt])))}`);
      }
      case 'authenticationSASL':
        return this.#startScram(message.mechanisms);
      case 'authenticationSASLContinue':
        if (!this.#scram) refuse('the server went on with a SCRAM exchange that never began');
        return serialize.sendSCRAMClientFinalMessage(await this.#scram.final(message.data, await password()));
      case 'authenticationSASLFinal':
        this.#scram?.verify(message.data);
        this.#verified = true;
        return undefined;
      default:
        return undefined;
    }
  }

  async #startScram(mechanisms: readonly string[]): Promise<Uint8Array> {
    const { certificate } = this.#link;
    const mayBind = certificate && this.#config.keywords.channel_binding !== 'disable';
    const offered = mechanisms.includes('SCRAM-SHA-256-PLUS');
    const binding = mayBind && offered ? await endPointBinding(certificate) : undefined;
    this.#bound = !!binding;
    if (!binding && !mechanisms.includes('SCRAM-SHA-256')) {
      refuse(`the server asks for ${mechanisms.join(' or ')} authentication, which is not supported`);
    }
    this.#choose('scram-sha-256');
    this.#scram = new Scram(binding ?? (mayBind && !offered ? 'unoffered' : undefined));
    return serialize.sendSASLInitialResponseMessage(
      binding ? 'SCRAM-SHA-256-PLUS' : 'SCRAM-SHA-256',
      this.#scram.first(),
    );
  }

  /** Checked before anything made from the password is sent. */
  #choose(method: string): void {
    if (this.#method !== 'none') refuse('the server asked for a second kind of authentication');
    this.#method = method;
    const { channel_binding: binding, require_auth: allowed } = this.#config.keywords;
    if (binding === 'require' && !this.#bound && this.#link.security !== 'wss') {
      if (this.#link.security === 'tls' && !this.#link.certificate)
        throw cannotHonour(
          'channel_binding=require',
          "this runtime does not show the server's certificate. Put sslmode=verify-full in its place in the URL, " +
            "which proves the server by its certificate's name",
        );
      refuse('channel_binding=require, but the server did not offer SCRAM with channel binding over TLS');
    }
    const listed = allowed?.split(',');
    if (listed && (allowed?.startsWith('!') ? listed.includes(`!${method}`) : !listed.includes(method))) {
      refuse(`require_auth=${allowed} does not allow the server's method, ${method}`);
    }
  }

  /** Call on AuthenticationOk. */
  finish(): void {
    if (this.#method === 'none') this.#choose('none');
    if (this.#scram && !this.#verified) refuse('the server let us in without proving that it knows the password');
  }
}
