// What a person's file costs, against the same rows in a clean one.
import { filling, fingerprint, loadReference, withDatabase } from './database.js';
import { input } from './inputs/inputs.js';
import { apart, heading, race, report } from './measure.js';
import { EVENTS_TABLE } from './workloads.js';

const CHECKED_TABLE = `${EVENTS_TABLE}, CHECK (id > 0)`;
const KEYED_TABLE = `${EVENTS_TABLE}, PRIMARY KEY (id)`;

export const files = () =>
  withDatabase(async ({ db, url }) => {
    async function importing(name, table, options, form) {
      await loadReference(db, name, EVENTS_TABLE);
      const goodRows = await fingerprint(db, '(SELECT * FROM t WHERE id > 0)');
      const { path } = input(name, form);
      return filling(db, table, goodRows, apart('transfers', 'importFile', { url, path, options }));
    }
    const [rejecting, updating] = [{ onError: 'reject' }, { onConflict: { action: 'update' } }];
    const times = await race({
      clean: await importing('events', EVENTS_TABLE),
      german: await importing('events', EVENTS_TABLE, {}, 'german'),
      bad: await importing('bad', CHECKED_TABLE, rejecting),
      upsert: await importing('events', KEYED_TABLE, updating),
      cleanTenth: await importing('tenth', EVENTS_TABLE),
      badTenth: await importing('bad-tenth', CHECKED_TABLE, rejecting),
      upsertTenth: await importing('tenth', KEYED_TABLE, updating),
    });
    heading("People's files", 'This', 'Against', 'Time');
    report('`events` as a German spreadsheet, against clean', times.german, times.clean, { atMost: 1.25 });
    report('`events` with one row in 5,000 failing a CHECK, against clean', times.bad, times.clean, { atMost: 3 });
    report('All of `events`, against a tenth of it', times.clean, times.cleanTenth, { atMost: 12 });
    report('The same, with one row in 5,000 rejected', times.bad, times.badTenth, { atMost: 12 });
    report('The same, with `onConflict` and a primary key', times.upsert, times.upsertTenth, { atMost: 12 });
  });
