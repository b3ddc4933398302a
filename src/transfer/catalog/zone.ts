// Reads the UTC offsets of the session's time zone from the server, since the runtime's own tables may be older or
// newer. Like the server, this assumes that two changes of offset are at least two days apart.
import type { Lease } from '../../drivers/lease.js';

const SECONDS_TO_2000 = 946684800;
const FIRST = Date.UTC(1900, 0) / 1000;
const LAST = Date.UTC(2100, 0) / 1000;
const STEP = 2 * 86400;

const offsetAt = (seconds: string) => `pg_catalog.date_part('timezone', pg_catalog.to_timestamp(${seconds}))`;

// Finds the steps across which the offset changes, and halves each down to the second.
const CHANGES_SQL = `
WITH RECURSIVE narrowed(low, high, before) AS (
  SELECT at, at + ${STEP}, ${offsetAt('at')} FROM pg_catalog.generate_series(${FIRST}::pg_catalog.int8, ${LAST}, ${STEP}) at
    WHERE ${offsetAt('at')} <> ${offsetAt(`at + ${STEP}`)}
  UNION ALL
  SELECT CASE WHEN same THEN middle ELSE low END, CASE WHEN same THEN high ELSE middle END, before
    FROM narrowed, LATERAL (SELECT (low + high) / 2 AS middle) half, LATERAL (SELECT ${offsetAt('middle')} = before AS same) test
    WHERE high - low > 1)
SELECT high, ${offsetAt('high')} FROM narrowed WHERE high - low = 1
UNION ALL SELECT ${FIRST}, ${offsetAt(String(FIRST))}
ORDER BY 1`;

const known = new WeakMap<object, { zone: string; periods: Float64Array }>();

/**
 * The zone's periods, as Writer.setZone takes them. For a local time that a change skips, the server uses the earlier
 * offset, and for one that it repeats, the later. So each period starts at the instant of its change, as a local time
 * in the new offset.
 */
export async function zonePeriods({ driver, wait }: Lease, zone: string): Promise<Float64Array> {
  const earlier = known.get(driver);
  if (earlier?.zone === zone) return earlier.periods;
  const { rows } = await wait(driver.query(CHANGES_SQL));
  const starts = rows.flatMap(([at, offset]) => [Number(at) + Number(offset) - SECONDS_TO_2000, Number(offset)]);
  const periods = Float64Array.of(...starts, LAST - STEP - SECONDS_TO_2000, 0);
  periods[0] = FIRST + STEP - SECONDS_TO_2000;
  known.set(driver, { zone, periods });
  return periods;
}
