// A fault at each point of a conversation: before every message and inside it, in both directions.
// The points are found by going on until the conversation ends, so no statement is known here.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, test } from 'vitest';
import { playAll, SUCCESS } from './checks.js';
import { ASKED, LOST, UNKNOWN } from './faults.js';
import { ABORTED } from './scene.js';
import { useStage } from './stage.js';
import { CELLS } from './transfers.js';

const stage = useStage();
const seed = Number(process.env.SWEEP_SEED ?? fc.readConfigureGlobal().seed);

// Each cell takes its share of the points, and the seed deals the shares. With SWEEP=all, each takes all.
const STRIDE = process.env.SWEEP === 'all' ? 1 : 11;

function seeded(salt) {
  const numbers = fc.sample(fc.noBias(fc.nat({ max: 9999 })), { seed: seed + salt, numRuns: 997 });
  let at = 0;
  return () => numbers[at++ % numbers.length] / 10_000;
}

const ACTIONS = {
  'a cut'(scene, relay) {
    relay.cut();
    const { gateway, twoSided, unloads, nested } = scene.has;
    if (scene.has.parallel) return { ends: ASKED, closes: true };
    // An upload's connections also open and close within the call.
    if (gateway) return { ends: [LOST, UNKNOWN, '08001', SUCCESS], closes: true };
    // A source that has written, here the caller's earlier work, ends after the target has committed.
    if (twoSided && unloads) return { ends: [LOST, ...(nested ? ['SOURCE_NOT_COMMITTED'] : [])], closes: true };
    return { ends: [LOST, UNKNOWN], closes: true };
  },
  async 'an abort'(scene, relay, random) {
    scene.abort();
    // The stream goes on at once, or after a cancel has been sent.
    if (random() < 0.5) await sleep(20);
    relay.resume();
    const { error } = await scene.settled();
    const { nested, raw } = scene.has;
    assert.ok(error || scene.commitWasSent || nested || raw, 'the abort came before the commit, and was ignored');
    return { ends: [ABORTED, SUCCESS] };
  },
};

/** An even point is before a message, and the next is inside it. Resolves to whether there is such a point. */
async function strike(cell, action, { leg, from, point }, random) {
  const index = point >> 1;
  const offsetIn = ({ length }) => (point % 2 ? 1 + Math.floor(random() * (length - 1)) : 0);
  let struck = false;
  async function cause(scene) {
    const relay = scene[leg];
    const reached = relay.stopAt(from, (message, at) => (at === index ? offsetIn(message) : undefined));
    scene.start();
    struck = await Promise.race([reached.then(() => true), scene.settled().then(() => false)]);
    if (struck) return ACTIONS[action](scene, relay, random);
    relay.resume();
    return { ends: SUCCESS };
  }
  const name = `${action} comes ${point % 2 ? 'inside' : 'before'} the ${from}'s message ${index}, at the ${leg} relay`;
  await playAll(stage, [[cell, { name, cause }]]);
  return struck;
}

describe.each(CELLS.map((cell, salt) => [cell.name, cell, salt]))('%s', (_, cell, salt) => {
  test.each(Object.keys(ACTIONS))(
    '%s at each point',
    async (action) => {
      const random = seeded(salt + action.length * CELLS.length);
      let strikes = 0;
      for (const leg of cell.has.proxy ? ['near', 'far'] : ['near']) {
        for (const from of ['client', 'server']) {
          let point = Math.floor(random() * STRIDE);
          for (; await strike(cell, action, { leg, from, point }, random); point += STRIDE) strikes++;
        }
      }
      // The shortest conversation, a bare COPY's, has six points.
      assert.ok(strikes > 0 || (STRIDE > 6 && cell.has.raw), 'no point was found');
    },
    0,
  );

  test('in pieces, some of them late', () => {
    function cause(scene) {
      for (const relay of [scene.near, scene.far]) relay.random = seeded(salt);
      scene.start({ count: 2000 });
    }
    return playAll(stage, [[cell, { name: 'its bytes are split and delayed', cause, ends: SUCCESS }]]);
  });
});
