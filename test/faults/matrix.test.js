// Every fault, for every function, on every route. checks.js says what must hold after each.
import { describe, test } from 'vitest';
import { playAll } from './checks.js';
import { FAULTS, pairsOf } from './faults.js';
import { restartPairs } from './restart.js';
import { useStage } from './stage.js';
import { CELLS } from './transfers.js';

const stage = useStage();
const ALONE = CELLS.filter(({ has }) => !has.nested);

describe.each(FAULTS.filter(({ slow }) => !slow).map((fault) => [fault.name, fault]))('when %s', (_, fault) => {
  for (const pair of pairsOf([fault], CELLS)) test(pair[0].name, () => playAll(stage, [pair]));
});

for (const fault of FAULTS.filter(({ slow }) => slow))
  test(`when ${fault.name}`, () => playAll(stage, pairsOf([fault], CELLS)));

test('when the server crashes and restarts', () => playAll(stage, restartPairs(stage, ALONE)));
