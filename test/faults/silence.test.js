// A peer that vanishes without a word, when the caller has no signal. Silence that is only a long
// wait must not be taken for that.
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../../src/index.ts';
import { createTunnel } from '../../src/proxy/index.ts';
import { failure } from '../support/bytes.js';
import { startRelay } from '../support/relay.js';
import { testWith } from '../support/tools.js';
import { playAll, SUCCESS, serverLetsGo } from './checks.js';
import { lostInWait, pairsOf } from './faults.js';
import { useStage } from './stage.js';
import { CELLS } from './transfers.js';

// The set-up file has loaded the library already, with the real period.
vi.hoisted(() => vi.resetModules());
const heartbeatMs = vi.hoisted(() => 150);
vi.mock('../../src/upload/protocol.ts', async (original) => ({ ...(await original()), HEARTBEAT_MS: heartbeatMs }));
const PAST_ALL_PATIENCE_MS = 13 * heartbeatMs;

const stage = useStage();

const FAULTS = [
  {
    name: 'the network goes silent',
    async cause(scene) {
      await scene.blockedBy(scene.has.loads ? 'key' : 'table');
      scene.near.silent = true;
      await scene.settled();
      await scene.unlock();
      // The tunnel notices by itself. The gateway has its limit on idleness.
      if (scene.has.tunnel) await serverLetsGo(scene);
      scene.near.silent = false;
      return { ends: lostInWait(scene.has) };
    },
    closes: true,
  },
  {
    name: 'a lock is long in coming',
    async cause(scene) {
      await scene.blockedBy(scene.has.loads ? 'key' : 'table');
      await sleep(PAST_ALL_PATIENCE_MS);
      await scene.unlock();
    },
    ends: SUCCESS,
  },
  {
    name: 'the source or the reader is long stalled',
    applies: ({ twoSided, segments }) => !twoSided && !segments,
    cause: (scene) => scene.start({ afterLast: () => sleep(PAST_ALL_PATIENCE_MS) }),
    ends: SUCCESS,
  },
].map((fault) => ({ ...fault, tunnel: { heartbeatMs } }));

const THROUGH_A_PROXY = CELLS.filter(({ has }) => has.proxy);

test('heartbeats tell a silent network from a long wait', () => playAll(stage, pairsOf(FAULTS, THROUGH_A_PROXY)));

test('a process that was blocked does not blame its peer', async () => {
  let [waiting, blocked] = [0];
  const cells = THROUGH_A_PROXY.filter(({ name }) => /^(importRows|upload) over/.test(name));
  async function cause(scene) {
    await scene.blockedBy('table');
    if (++waiting === cells.length)
      blocked = Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAST_ALL_PATIENCE_MS);
    await vi.waitUntil(() => blocked, 60_000);
    await scene.unlock();
  }
  await playAll(stage, pairsOf([{ name: 'it is blocked', cause, tunnel: { heartbeatMs }, ends: SUCCESS }], cells));
});

/** From the kernel: for each open connection to the port, the seconds until its first keepalive probe. */
function probesDue(port) {
  const hex = `:${port.toString(16).toUpperCase().padStart(4, '0')}`;
  const sockets = readFileSync('/proc/net/tcp', 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/));
  return sockets
    .filter(([, , remote, state]) => remote?.endsWith(hex) && state === '01')
    .map(([, , , , , timer]) => (timer.startsWith('02:') ? Number.parseInt(timer.slice(3), 16) / 100 : 'never'));
}

testWith('/proc/net/tcp', existsSync('/proc/net/tcp'))('TCP probes a quiet connection, as the URL says', async () => {
  const tunnel = await createTunnel({ allow: [`127.0.0.1:${stage.port}`] }).listen(0);
  onTestFinished(tunnel.close);
  const between = (least, most) => expect.toSatisfy((seconds) => seconds > least && seconds <= most);
  const expectations = { '': between(0, 30), 'keepalives_idle=900': between(800, 900), 'keepalives=0': 'never' };
  for (const [keywords, due] of Object.entries(expectations)) {
    for (const proxied of [false, true]) {
      const relay = await startRelay({ port: proxied ? Number(new URL(tunnel.url).port) : stage.port });
      const url = `${stage.url}&${keywords}`;
      const db = await (proxied ? connect(url, { proxy: relay.urlFor(tunnel.url) }) : connect(relay.urlFor(url)));
      await expect.poll(() => probesDue(relay.port), { timeout: 20_000 }).toEqual([due]);
      await db.close();
    }
  }
  expect(await failure(connect(`${stage.url}&keepalives_idle=soon`))).toMatchObject({ code: 'INVALID_OPTION' });
});
