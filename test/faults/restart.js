import { connect } from '../../src/index.ts';
import { LOST } from './faults.js';
import { until } from './scene.js';

/** When one backend is killed, the server ends all the others, recovers from its log and starts again. */
async function crashAndRestart(stage) {
  const victim = await connect(stage.url);
  process.kill(Number((await victim.query('SELECT pg_backend_pid()')).rows[0][0]), 'SIGKILL');
  await stage.admin.query('SELECT pg_sleep(600)').catch(() => {});
  await Promise.all([victim.close(), stage.admin.close()]);
  await until('the server was back', async () => {
    stage.admin = await connect(stage.url).catch(() => undefined);
    return stage.admin;
  });
}

/** One restart, under all of `cells` at once. */
export function restartPairs(stage, cells) {
  let [underWay, restarted] = [0];
  const fault = {
    name: 'the server crashes and restarts',
    async cause(scene) {
      await scene.atRestMidway().finally(() => underWay++);
      await until('all were under way', () => underWay === cells.length);
      restarted ??= crashAndRestart(stage);
      await restarted;
    },
    ends: LOST,
    closes: true,
    closesOther: true,
  };
  return cells.map((cell) => [cell, fault]);
}
