// A program that meets every fault and then just ends. Nothing here catches an unhandled rejection or
// an `error` event, so either would end it early.
import { connect } from '../../src/index.ts';
import { play } from './checks.js';
import { FAULTS, pairsOf } from './faults.js';
import { restartPairs } from './restart.js';
import { CELLS } from './transfers.js';

const { url, port, leak } = JSON.parse(process.argv[2]);
const stage = { url, port, admin: await connect(url) };
const routes = [...new Set(CELLS.filter(({ has }) => !has.nested).map(({ route }) => route))];

/** One cell of each route, and a different one from fault to fault. */
const representatives = (fault, turn) =>
  routes.flatMap((name) => {
    const pairs = pairsOf([fault], CELLS).filter(([{ route }]) => route === name);
    return pairs.length ? [pairs[turn % pairs.length]] : [];
  });

const playAtOnce = (pairs) => Promise.all(pairs.map(([cell, fault]) => play(stage, cell, fault)));

if (!leak) {
  const pairs = FAULTS.flatMap(representatives);
  await playAtOnce(
    restartPairs(
      stage,
      representatives({}, 0).map(([cell]) => cell),
    ),
  );
  const slow = playAtOnce(pairs.filter(([, fault]) => fault.slow));
  for (const pair of pairs.filter(([, fault]) => !fault.slow)) await playAtOnce([pair]);
  await slow;
  await stage.admin.close();
  console.log(`${new Set(pairs.map(([, fault]) => fault)).size} faults`);
}

// This timer fires only if something else keeps the process alive.
setTimeout(() => {
  console.error(`kept alive by ${process.getActiveResourcesInfo()}`);
  process.exit(1);
}, 1000).unref();
