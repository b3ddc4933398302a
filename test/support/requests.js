import { leasesOf } from '../../src/drivers/connection.ts';

/** How many statements `work` sends over `db`. */
export async function countRequests(db, work) {
  const { driver, release } = await leasesOf(db).take(true);
  release();
  let count = 0;
  for (const name of ['query', 'copyIn']) {
    const send = driver[name];
    driver[name] = (...given) => {
      count++;
      return send.apply(driver, given);
    };
  }
  await work(db);
  return count;
}
