// What goes wrong. `run` makes one call on a table that holds the row with id 0, and `stored` is how
// many rows it should then hold. The call should fail, unless the scenario is `sound`.
import { Readable, Writable } from 'node:stream';

const lines = (first, count) => Array.from({ length: count }, (_, index) => `${first + index}\tsome text\n`).join('');
const ROWS = lines(1, 10_000);
const BAD_ROW = 'x\tsome text\n';

const sourceOf = (...parts) => Readable.from(parts.map((part) => Buffer.from(part)));

/** Gives its text, and then neither ends nor fails. */
function stalling(text) {
  const source = new Readable({ read() {} });
  source.push(text);
  return source;
}

/** Takes all that comes, and calls `midway` once, after a megabyte. */
function sink(midway) {
  let left = 1e6;
  return new Writable({
    write(chunk, _, done) {
      const crossed = left > 0 && chunk.length >= left;
      left -= chunk.length;
      Promise.resolve(crossed && midway?.()).then(() => done(), done);
    },
  });
}

/** Far more than can be sent while anyone watches. */
const endless = (table) => `(SELECT *, generate_series(1, 2000000000) FROM ${table})`;

/** Makes the call, and does `act` once the backend waits for `event`. */
const when = (stage, event, act, call) => Promise.all([call, stage.waitsFor(event).then(act)]);

export const SCENARIOS = {
  'Import, no fault': { sound: true, stored: 10_001, run: (stage) => stage.load(sourceOf(ROWS)) },
  'Import, the source fails': {
    run(stage) {
      const source = stalling(ROWS);
      return when(stage, 'ClientRead', () => source.destroy(new Error('broken')), stage.load(source));
    },
  },
  'Import, a bad row, then the source stalls': { run: (stage) => stage.load(stalling(BAD_ROW + ROWS)) },
  'Import, the last row is bad': { run: (stage) => stage.load(sourceOf(ROWS, BAD_ROW)) },
  'Import, refused at commit': {
    before: (table) => `ALTER TABLE ${table} ADD UNIQUE (v) DEFERRABLE INITIALLY DEFERRED`,
    run: (stage) => stage.load(sourceOf(ROWS)),
  },
  'Import, aborted while the source stalls': {
    run: (stage) => when(stage, 'ClientRead', stage.abort, stage.load(stalling(ROWS))),
  },
  'Import, aborted while the table is locked': {
    before: (table) => `BEGIN; LOCK ${table}`,
    run: (stage) => when(stage, 'relation', stage.abort, stage.load(sourceOf(ROWS))),
  },
  'Import, aborted after its last byte, while a key is locked': {
    before: (table) => `BEGIN; INSERT INTO ${table} VALUES (1)`,
    run: (stage) => when(stage, 'transactionid', stage.abort, stage.load(sourceOf(lines(1, 10)))),
  },
  'Import, the backend is terminated': {
    loses: true,
    run: (stage) => when(stage, 'ClientRead', stage.terminate, stage.load(stalling(ROWS))),
  },
  'Import, the connection is cut': {
    loses: true,
    run: (stage) => when(stage, 'ClientRead', stage.cut, stage.load(stalling(ROWS))),
  },
  'Export, no fault': { sound: true, run: (stage) => stage.unload(stage.table, sink()) },
  'Export, the reader fails': {
    run: (stage) =>
      stage.unload(
        endless(stage.table),
        sink(() => Promise.reject(new Error('full'))),
      ),
  },
  'Export, aborted while the reader stalls': {
    run: (stage) =>
      when(
        stage,
        'ClientWrite',
        stage.abort,
        stage.unload(
          endless(stage.table),
          sink(() => new Promise(() => {})),
        ),
      ),
  },
  'Export, aborted while the table is locked': {
    before: (table) => `BEGIN; LOCK ${table}`,
    run: (stage) => when(stage, 'relation', stage.abort, stage.unload(stage.table, sink())),
  },
  'Export, the server fails midway': {
    run: (stage) => stage.unload(`(SELECT *, 1 / (200000 - generate_series(1, 200000)) FROM ${stage.table})`, sink()),
  },
  'Export, `statement_timeout`': {
    async run(stage) {
      await stage.query("SELECT set_config('statement_timeout', '500', false)");
      await stage.unload(endless(stage.table), sink());
    },
  },
  'Export, the backend is terminated': {
    loses: true,
    run: (stage) => stage.unload(endless(stage.table), sink(stage.terminate)),
  },
  'Export, the connection is cut': { loses: true, run: (stage) => stage.unload(endless(stage.table), sink(stage.cut)) },
};
