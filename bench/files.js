// What a person's file costs, against the same rows in a clean one.
import assert from 'node:assert/strict';
import { importFile } from 'pg-copy-wasm';
import { emptyTable, fingerprint, withDatabase } from './database.js';
import { heading, race, report } from './measure.js';
import { EVENTS_TABLE } from './workloads.js';

const ROWS = 500_000;
const CHECKED_TABLE = `${EVENTS_TABLE}, CHECK (id > 0)`;
const KEYED_TABLE = `${EVENTS_TABLE}, PRIMARY KEY (id)`;

export const files = () =>
  withDatabase(async ({ db, file, version }) => {
    const [clean, tenth, bad, badTenth, german] = ['events', 'tenth', 'bad', 'bad tenth', 'german'].map(file);

    let stored;
    const importing = (open, table, options, loaded) => ({
      before: () => emptyTable(db, table),
      run: () => importFile(db, 't', open(), options),
      async check(result) {
        assert.equal(result.loaded, loaded);
        if (loaded !== ROWS) return;
        stored ??= await fingerprint(db);
        assert.equal(await fingerprint(db), stored);
      },
    });
    const [rejecting, updating] = [{ onError: 'reject' }, { onConflict: { action: 'update' } }];
    const times = await race({
      clean: importing(clean, EVENTS_TABLE, {}, ROWS),
      german: importing(german, EVENTS_TABLE, {}, ROWS),
      bad: importing(bad, CHECKED_TABLE, rejecting, ROWS - 100),
      upsert: importing(clean, KEYED_TABLE, updating, ROWS),
      cleanTenth: importing(tenth, EVENTS_TABLE, {}, ROWS / 10),
      badTenth: importing(badTenth, CHECKED_TABLE, rejecting, ROWS / 10 - 10),
      upsertTenth: importing(tenth, KEYED_TABLE, updating, ROWS / 10),
    });
    heading(`People's files, on PostgreSQL ${version}`, 'This', 'Against', 'Time');
    report('`events` as a German spreadsheet, against clean', times.german, times.clean, { atMost: 1.25 });
    report('`events` with 100 rows that fail a CHECK, against clean', times.bad, times.clean, { atMost: 3 });
    report('500,000 clean rows, against 50,000', times.clean, times.cleanTenth, { atMost: 12 });
    report('The same, with one row in 5,000 rejected', times.bad, times.badTenth, { atMost: 12 });
    report('The same, with `onConflict` and a primary key', times.upsert, times.upsertTenth, { atMost: 12 });
  });
