// Times contestants in turn, so that a slow moment of the machine hits them all.

const ROUNDS = Number(process.env.ROUNDS ?? 7);

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/**
 * A contestant is { run, before?, check }. Only `run` is timed, or with `selfTimed`, its result's `ms`.
 * A first, untimed round warms each up and has `check` look at its result.
 */
export async function race(contestants, rounds = ROUNDS) {
  const times = new Map(Object.keys(contestants).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, { before, run, check, selfTimed }] of Object.entries(contestants)) {
      await before?.();
      const started = performance.now();
      const result = await run();
      const time = selfTimed ? result.ms : performance.now() - started;
      if (round > 0) times.get(name).push(time);
      else await check(result);
    }
  }
  const summary = (all) => ({ ms: median(all), spread: (Math.max(...all) - Math.min(...all)) / 2 / median(all) });
  return Object.fromEntries([...times].map(([name, all]) => [name, summary(all)]));
}

const show = ({ ms, spread }) => `${ms < 100 ? ms.toPrecision(3) : Math.round(ms)} ms ±${Math.round(100 * spread)}%`;

export function heading(title, ours, theirs, ratio = 'Speed-up') {
  console.log(`\n### ${title}\n\n| Work | ${ours} | ${theirs} | ${ratio} | Target |\n|---|---|---|---|---|`);
}

/** With `atLeast`, the ratio is a speed-up. With `atMost`, it is how much longer ours takes. */
export function report(work, ours, theirs, { atLeast, atMost } = {}) {
  const ratio = atMost ? ours.ms / theirs.ms : theirs.ms / ours.ms;
  const missed = ratio < atLeast || ratio > atMost;
  const target = atLeast ? `≥ ${atLeast}×` : atMost ? `≤ ${atMost}×` : '';
  console.log(
    `| ${work} | ${show(ours)} | ${show(theirs)} | ${ratio.toFixed(2)}× | ${target}${missed ? ', missed' : ''} |`,
  );
}
