import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { server } from './database.js';

/** A TCP relay to the test server that can be slow, go silent or be cut. It ends with the test. */
export async function startRelay({ delayMs = 0 } = {}) {
  const sockets = new Set();
  const relay = {
    roundTrips: 0,
    silent: false,
    /** Sees what the client sends, once it has been passed on. */
    onRequest: undefined,
    cut() {
      for (const socket of sockets) socket.destroy();
    },
    urlFor: (url) => url.replace(`:${server.port}/`, `:${listener.address().port}/`),
  };
  const listener = createServer({ noDelay: true }, (client) => {
    const database = connect({ host: '127.0.0.1', port: server.port, noDelay: true });
    let answered = true;
    let answers = [];
    client.on('data', (bytes) => {
      if (relay.silent) return;
      if (answered) relay.roundTrips++;
      answered = false;
      database.write(bytes);
      relay.onRequest?.(bytes);
    });
    const deliver = () => {
      answered = true;
      if (!relay.silent) client.write(Buffer.concat(answers));
      answers = [];
    };
    // Answers that come close together are delivered together, as over a long wire.
    const timer = setTimeout(() => answers.length && deliver(), delayMs);
    database.on('data', (bytes) => (answers.push(bytes) && delayMs ? timer.refresh() : deliver()));
    for (const [one, other] of [
      [client, database],
      [database, client],
    ]) {
      sockets.add(one.on('error', () => {}).on('close', () => relay.silent || other.end()));
    }
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  onTestFinished(() => {
    relay.cut();
    listener.close();
  });
  return relay;
}
