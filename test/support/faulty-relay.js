// A TCP relay that misbehaves on demand. It needs no test runner, so a child process can use it.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { asItComes, isCancelRequest } from './framing.js';

/** `opened` is a promise while the gate is shut. */
export class Gate {
  opened;
  #open;

  shut() {
    this.opened ??= new Promise((resolve) => {
      this.#open = resolve;
    });
  }

  open() {
    this.#open?.();
    this.opened = undefined;
  }
}

export class Relay {
  /** How often the client spoke after an answer. */
  roundTrips = 0;
  /** Bytes passed on, by sender. */
  passed = { client: 0, server: 0 };
  /** CancelRequests that have arrived. They wait at `cancelGate`. */
  cancels = 0;
  cancelGate = new Gate();
  /** Sees what the client sends, as it arrives. */
  onRequest;
  /** Numbers from 0 to 1. With it, all bytes go on in pieces of random sizes, some of them late. */
  random;
  #setup;
  #listener = createServer({ noDelay: true, allowHalfOpen: true }, (client) => this.#join(client));
  #sockets = new Set();
  #links = 0;
  #answered = true;
  #network = new Gate();
  #held = new Gate();
  #trap;

  /** With `delayMs`, answers that come close together are delivered together, as over a long wire. */
  static async start({ port, framing = asItComes, delayMs = 0 }) {
    const relay = new Relay();
    relay.#setup = { port, framing, delayMs };
    await once(relay.#listener.listen(0, '127.0.0.1'), 'listening');
    return relay;
  }

  get port() {
    return this.#listener.address().port;
  }

  get openSockets() {
    return this.#sockets.size;
  }

  urlFor(url) {
    return url.replace(`:${this.#setup.port}`, `:${this.port}`);
  }

  /** While it is set, nothing passes, not even a close. */
  set silent(silent) {
    if (silent) this.#network.shut();
    else this.#network.open();
  }

  /**
   * Stops what one side sends on the first connection, until `resume`. `where(message, index)` is
   * asked of each message from now on, and returns how many of its bytes to let through before the stop.
   */
  stopAt(from, where) {
    return new Promise((reached) => {
      this.#trap = { from, where, reached, index: 0 };
    });
  }

  resume() {
    this.#trap = undefined;
    this.#held.open();
  }

  /** Ends the open connections. New ones still get through. */
  cut({ reset = false } = {}) {
    for (const socket of this.#sockets) {
      if (reset && !socket.connecting && !socket.destroyed && !socket.writableEnded) socket.resetAndDestroy();
      else socket.destroy();
    }
    this.resume();
  }

  async close() {
    this.cut();
    this.silent = false;
    this.cancelGate.open();
    await new Promise((resolve) => this.#listener.close(resolve));
  }

  #join(client) {
    const server = connect({ host: '127.0.0.1', port: this.#setup.port, noDelay: true, allowHalfOpen: true });
    for (const socket of [client, server])
      this.#sockets.add(socket.on('error', () => {}).on('close', () => this.#sockets.delete(socket)));
    const isFirstLink = this.#links++ === 0;
    this.#forward('client', client, server, isFirstLink);
    this.#forward('server', server, client, isFirstLink);
  }

  async #forward(from, source, destination, isFirstLink) {
    const { framing } = this.#setup;
    let [pending, first] = [Buffer.alloc(0), undefined];
    for await (const chunk of this.#arrivals(from, source)) {
      pending = pending.length ? Buffer.concat([pending, chunk]) : chunk;
      let [sent, end] = [0, 0];
      for (;;) {
        const length = framing(pending.subarray(end), from, first);
        if (!length || end + length > pending.length) break;
        const message = pending.subarray(end, end + length);
        if (!first && isCancelRequest(message)) {
          this.cancels++;
          await this.cancelGate.opened;
        }
        const trap = isFirstLink && this.#trap?.from === from ? this.#trap : undefined;
        const offset = trap?.where(message, trap.index++);
        if (offset !== undefined) {
          this.#trap = undefined;
          this.#held.shut();
          await this.#send(from, destination, pending.subarray(sent, end + offset));
          sent = end + offset;
          trap.reached();
          await this.#held.opened;
        }
        [end, first] = [end + length, first ?? message];
      }
      await this.#send(from, destination, pending.subarray(sent, end));
      pending = pending.subarray(end);
    }
    await this.#send(from, destination, pending);
    destination.destroySoon();
  }

  async *#arrivals(from, source) {
    const delayMs = from === 'server' && this.#setup.delayMs;
    try {
      for await (const chunk of source) {
        const parts = [chunk];
        while (delayMs && parts.at(-1)) parts.push(await sleep(delayMs).then(() => source.read()));
        if (from === 'client') {
          if (this.#answered) this.roundTrips++;
          this.onRequest?.(chunk);
        }
        this.#answered = from === 'server';
        yield delayMs ? Buffer.concat(parts.slice(0, -1)) : chunk;
      }
    } catch {
      // A reset ends the stream as a close does.
    }
  }

  async #send(from, destination, bytes) {
    await this.#network.opened;
    for (let at = 0; at < bytes.length && destination.writable; ) {
      // Mostly a few bytes, so that cuts fall inside headers, and now and then a great many.
      const size = this.random ? Math.ceil(2 ** (14 * this.random() ** 3) - 0.9) : bytes.length;
      const piece = bytes.subarray(at, at + size);
      await new Promise((resolve) => destination.write(piece, resolve));
      at += piece.length;
      this.passed[from] += piece.length;
      if (this.random) await (this.random() < 0.02 ? sleep(5 * this.random()) : nextTurn());
    }
  }
}
