import { onTestFinished } from 'vitest';
import { server } from './database.js';
import { Relay } from './faulty-relay.js';

/** A relay to the test server, which ends with the test. */
export async function startRelay(setup) {
  const relay = await Relay.start({ port: server.port, ...setup });
  onTestFinished(() => relay.close());
  return relay;
}
