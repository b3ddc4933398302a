// What must hold after any fault.
import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { inspect } from 'node:util';
import { CopyError, coreStats } from '../../src/index.ts';
import { ABORTED, Scene, THROWN, until } from './scene.js';

export const SUCCESS = 'success';

function nameOf({ error }) {
  if (!error) return SUCCESS;
  if (error === ABORTED || error === THROWN) return error;
  if (!(error instanceof CopyError)) throw error;
  if (/^(SOURCE|CALLBACK)_FAILED$/.test(error.code)) assert.equal(error.cause, THROWN, 'the cause was lost');
  return error.code;
}

/** Statements that run, and locks that are held or wanted on the scene's tables. */
function leftOnServer(scene, { locks = true } = {}) {
  const { table } = scene;
  const ours = `starts_with(application_name, '${table}')`;
  return scene.ask(
    `SELECT state || ': ' || query FROM pg_stat_activity WHERE ${ours} AND state = 'active'
     UNION ALL SELECT mode FROM pg_locks JOIN pg_stat_activity USING (pid)
     WHERE ${locks} AND ${ours} AND starts_with(relation::regclass::text, '${table}')`,
  );
}

export const serverLetsGo = (scene) =>
  until('the server had no statement or lock left', async () => (await leftOnServer(scene)).length === 0);

async function checkUsable(scene, ended) {
  const { db, has } = scene;
  // A transaction keeps the locks of what succeeded in it.
  const locks = !(has.nested && (ended === SUCCESS || has.raw));
  assert.deepEqual(await leftOnServer(scene, { locks }), [], 'the call settled before the server had let go');
  if (!db) return;
  assert.equal(db.inTransaction, !!has.nested, 'inTransaction changed');
  const { command, rows } = await (scene.client ?? db).query(has.nested ? 'COMMIT' : 'SELECT 1');
  if (!has.nested) return assert.equal(rows.length, 1);
  // A bare COPY has no savepoint, so one that the server stopped fails the transaction.
  if (has.raw && command === 'ROLLBACK' && (ended !== SUCCESS || scene.readerLeft)) return;
  const kept = await scene.ask(`SELECT count(*) FROM earlier_work WHERE name = '${scene.table}'`);
  assert.deepEqual([command, ...kept], ['COMMIT', '1'], "the caller's earlier work was lost");
}

async function checkClosed(scene) {
  const { db } = scene;
  if (db) await assert.rejects(db.query('SELECT 1'), { code: '08003' }, 'the connection is not plainly closed');
  if (db) assert.equal(db.inTransaction, false);
  await serverLetsGo(scene);
}

async function checkRows(scene, ended, { value, error }, { rejected = 0 }) {
  const { has, rows } = scene;
  if (ended === 'PARTLY_COMMITTED') {
    const named = error.storedLines.flatMap(([from, to]) =>
      Array.from({ length: to - from + 1 }, (_, i) => String(from + i)),
    );
    return assert.deepEqual(await scene.ask(`SELECT n FROM ${scene.target} WHERE n > 0 ORDER BY n`), named);
  }
  const [stored, last] = (await scene.ask(`SELECT count(*) - 1, max(n) FROM ${scene.target}`)).map(Number);
  assert.equal(last, stored, 'the stored rows have a gap');
  const all = has.reader ? 0 : rows;
  if (ended === '08007') {
    assert.ok(scene.commitWasSent && !has.nested, 'the outcome is called unknown, but no commit was sent');
    assert.ok(stored === 0 || stored === all, `${stored} of ${all} rows were stored`);
  } else if (ended === 'SOURCE_NOT_COMMITTED') {
    assert.equal(stored, all, 'the rows are said to be loaded, but are not');
  } else if (ended !== SUCCESS) {
    assert.equal(stored, 0, 'the call failed, but rows were stored');
  } else if (!scene.readerLeft) {
    assert.equal(stored, all, 'the call succeeded, but rows are missing');
    assert.deepEqual([value.loaded ?? value.rowCount ?? value, value.rejected ?? 0], [rows, rejected], 'the counts');
  }
}

/** `expected` is `{ ends, closes?, closesOther?, rejected? }`. `ends` is an error, a code or SUCCESS, or a list of such. */
async function checkAftermath(scene, expected) {
  const outcome = await scene.settled();
  const ended = nameOf(outcome);
  assert.ok(
    [expected.ends].flat().includes(ended),
    `expected ${expected.ends}, but got ${outcome.error?.stack ?? inspect(outcome)}`,
  );
  assert.deepEqual(getEventListeners(scene.signal, 'abort'), [], 'a listener was left on the signal');
  assert.equal(scene.sourceIsOpen, false, 'the source was left open');

  await (expected.closes ? checkClosed(scene) : checkUsable(scene, ended));
  if (scene.other && !expected.closesOther)
    assert.deepEqual([scene.other.db.inTransaction, (await scene.other.db.query('SELECT 1')).rows], [false, [['1']]]);
  await scene.unlock();
  await scene.hangUp();
  await until('every socket was closed', () => scene.near.openSockets + scene.far.openSockets === 0);
  await until('the backend was gone', async () => (await scene.backends('true')).length === 0);
  await checkRows(scene, ended, outcome, expected);
}

/** Brings a fault about, and checks all that belongs to this one transfer. `cause` may return more of what to expect. */
export async function play(stage, cell, fault) {
  const scene = new Scene(stage, cell);
  try {
    await scene.open(fault.tunnel);
    await checkAftermath(scene, { ...fault, ...(await fault.cause(scene)) });
  } catch (cause) {
    throw new Error(`${cell.name}, when ${fault.name}: ${inspect(cause, { depth: 1 })}`);
  } finally {
    await scene.dismantle();
  }
}

/** The library's timers, from now until `stop`. */
function watchTimers() {
  const real = { setTimeout, setInterval, clearTimeout, clearInterval };
  const pending = new Map();
  const watched =
    (name) =>
    (callback, milliseconds, ...rest) => {
      const maker = new Error().stack.split('\n')[2];
      const fire = (...given) => {
        if (name === 'setTimeout') pending.delete(timer);
        callback(...given);
      };
      const timer = real[name](fire, milliseconds, ...rest);
      // A shorter one cannot be told from one that is about to fire.
      if (/src[\\/]/.test(maker) && !maker.includes('node_modules') && milliseconds > 50) pending.set(timer, maker);
      return timer;
    };
  const clear = (timer) => {
    pending.delete(timer);
    real.clearTimeout(timer);
  };
  Object.assign(globalThis, {
    setTimeout: watched('setTimeout'),
    setInterval: watched('setInterval'),
    clearTimeout: clear,
    clearInterval: clear,
  });
  return { pending: () => [...pending.values()], stop: () => Object.assign(globalThis, real) };
}

/** Plays `[cell, fault]` pairs all at once, and then checks what belongs to the whole process. */
export async function playAll(stage, pairs) {
  const [timers, unhandled] = [watchTimers(), []];
  const note = (reason) => unhandled.push(reason);
  process.on('unhandledRejection', note);
  try {
    const outcomes = await Promise.allSettled(pairs.map(([cell, fault]) => play(stage, cell, fault)));
    const failures = outcomes.flatMap(({ reason }) => reason ?? []);
    if (failures.length > 0) throw new Error(failures.map(({ message }) => message).join('\n'));
    assert.deepEqual(timers.pending(), [], 'timers were left');
    assert.deepEqual(unhandled, [], 'rejections were not handled');
    assert.equal(coreStats().handles, 0, 'handles were left in the core');
  } finally {
    timers.stop();
    process.off('unhandledRejection', note);
  }
}
