// Copies bytes in both directions between one client of the tunnel and the database, until either side closes.
import { ignore, settlesWithin } from '../base/async.js';
import { Watchdog } from '../base/watchdog.js';
import { type Channel, STATUS_CLOSE_CODE_BASE } from '../transport/channel.js';
import type { Transport } from '../transport/transport.js';
import { WebSocketTransport } from '../transport/websocket-transport.js';
import { closeGracefully } from './host/host.js';

export interface RelaySetup {
  credits: boolean;
  idleTimeoutMs: number;
  keepAliveMs: number;
  heartbeatMs: number;
  onActivity(): void;
}

const LAST_MESSAGE_MS = 5000;

export async function relay(channel: Channel, database: Transport, setup: RelaySetup): Promise<void> {
  const client = new WebSocketTransport(channel, setup.credits ? 'agreed' : 'none', setup.heartbeatMs);
  const quiet = new Watchdog(setup.keepAliveMs, () => channel.keepAlive());
  const idle = new Watchdog(setup.idleTimeoutMs, () => {
    closeGracefully(
      channel,
      STATUS_CLOSE_CODE_BASE + 408,
      `nothing passed through the tunnel for ${setup.idleTimeoutMs} ms`,
    );
    database.destroy();
  });

  /** Each side is read only as fast as the other takes it. */
  async function pipe(from: Transport, to: Transport): Promise<void> {
    for (let chunk = await from.read(); chunk; chunk = await from.read()) {
      quiet.touch();
      idle.touch();
      setup.onActivity();
      await to.write(chunk);
    }
  }

  const inward = pipe(client, database).catch(ignore);
  const outward = pipe(database, client).catch(ignore);
  await Promise.race([inward, outward, channel.closed]);
  quiet.stop();
  idle.stop();
  // Gives each side's last message, such as a Terminate or a fatal error, time to reach the other.
  await Promise.all([closeGracefully(channel), settlesWithin(inward, LAST_MESSAGE_MS)]);
  database.destroy();
  client.destroy();
}
