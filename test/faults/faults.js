// The matrix's rows. docs/faults.md tells users the same.
//
//   applies(has)   which transfers and routes it can happen to. By default, all
//   alsoNested     it is played inside the caller's transaction too
//   cause(scene)   starts the transfer and brings the fault about. It may return more of what to expect
//   ends           the error or code that the call must settle with, or SUCCESS, or a list of such
//   closes         the connection must end closed, and not usable
//   slow           it waits out a deadline, so all its cells are played at once
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../src/index.ts';
import { SUCCESS, serverLetsGo } from './checks.js';
import { ABORTED, THROWN, until } from './scene.js';

export const LOST = '08006';
export const UNKNOWN = '08007';
/** A parallel import asks what became of each commit, and tells the truth of it. */
export const ASKED = [LOST, 'PARTLY_COMMITTED', SUCCESS];
// A reset can overtake the server's last words.
const TERMINATED = ['57P01', LOST];

const never = () => new Promise(() => {});
const throwing = () => {
  throw THROWN;
};
const refusalOf = ({ loads }) => (loads ? '23514' : '22012');
const lockFor = ({ loads }) => (loads ? 'key' : 'table');
/** Once its data has ended, a bare COPY may commit at any moment. */
export const lostInWait = ({ raw, loads, nested }) => (raw && loads && !nested ? UNKNOWN : LOST);

const OF_THE_CALLER = [
  { name: 'nothing goes wrong', alsoNested: true, cause: (scene) => scene.start(), ends: SUCCESS },
  {
    name: 'the source throws midway',
    applies: ({ source }) => source,
    cause: (scene) => scene.midway().then(() => scene.goOn('throw')),
    ends: 'SOURCE_FAILED',
  },
  {
    name: 'the source throws in place of its end',
    alsoNested: true,
    applies: ({ source }) => source,
    cause: (scene) => scene.start({ afterLast: throwing }),
    ends: 'SOURCE_FAILED',
  },
  {
    name: 'the source stalls, and then goes on',
    applies: ({ source }) => source,
    cause: (scene) => scene.midway().then(() => scene.goOn()),
    ends: SUCCESS,
  },
  {
    name: 'the reader leaves',
    alsoNested: true,
    applies: ({ reader }) => reader,
    cause: (scene) => scene.midway().then(() => scene.goOn('leave')),
    ends: SUCCESS,
  },
  {
    name: 'the reader throws',
    applies: ({ reader }) => reader,
    cause: (scene) => scene.midway().then(() => scene.goOn('throw')),
    ends: THROWN,
  },
  {
    name: 'onProgress throws',
    applies: ({ raw }) => !raw,
    cause: (scene) => scene.start({ flood: true }, { onProgress: ({ rows }) => rows > 200 && throwing() }),
    ends: 'CALLBACK_FAILED',
  },
  {
    name: 'the promise of onProgress rejects',
    applies: ({ raw }) => !raw,
    cause: (scene) => scene.start({ flood: true }, { onProgress: async () => throwing() }),
    ends: 'CALLBACK_FAILED',
  },
  {
    name: 'onReject throws',
    alsoNested: true,
    applies: ({ rejects }) => rejects,
    cause: (scene) => scene.start({ bad: 'first', flood: true }, { onReject: throwing }),
    ends: 'CALLBACK_FAILED',
  },
  {
    name: 'decode throws',
    applies: ({ decode }) => decode,
    cause: (scene) => scene.start({ flood: true }, { decode: { int4: throwing } }),
    ends: 'CALLBACK_FAILED',
  },
  {
    name: 'the connection is closed under it',
    applies: ({ gateway }) => !gateway,
    async cause(scene) {
      await scene.blockedBy('table');
      await scene.db.close();
    },
    ends: '08003',
    closes: true,
  },
];

const ABORTS = [
  {
    name: 'it is aborted before the start',
    cause(scene) {
      scene.abort();
      scene.start();
    },
  },
  { name: 'it is aborted in full flow', cause: (scene) => scene.inFullFlow().then(() => scene.abort()) },
  {
    name: 'it is aborted while the source stalls',
    applies: ({ source }) => source,
    cause: (scene) => scene.midway().then(() => scene.abort()),
  },
  {
    name: 'it is aborted while the reader stalls, and the server is blocked writing',
    applies: ({ reader }) => reader,
    async cause(scene) {
      await scene.midway();
      await scene.backendWaitsFor('ClientWrite');
      scene.abort();
      // Nobody has to read for this.
      await serverLetsGo(scene);
    },
  },
  {
    name: 'it is aborted while onReject stalls',
    applies: ({ rejects }) => rejects,
    cause: (scene) => scene.start({ bad: 'first' }, { onReject: () => scene.abort() ?? never() }),
  },
  {
    name: 'it is aborted while it waits for the table',
    alsoNested: true,
    cause: (scene) => scene.blockedBy('table').then(() => scene.abort()),
  },
  {
    name: 'it is aborted while it waits for a key, with every buffer full',
    applies: ({ loads }) => loads,
    async cause(scene) {
      await scene.blockedBy('key', { flood: true });
      await scene.backedUp();
      scene.abort();
    },
  },
  {
    name: 'it is aborted after the last row',
    alsoNested: true,
    cause: (scene) => scene.start({ afterLast: () => scene.abort() }),
  },
  {
    name: 'it is aborted while its last rows wait for a key',
    alsoNested: true,
    applies: ({ loads }) => loads,
    cause: (scene) => scene.blockedBy('key').then(() => scene.abort()),
  },
  {
    name: 'it is aborted during the commit',
    applies: (has) => has.loads || (has.reader && !has.raw),
    async cause(scene) {
      await scene.atCommit(scene.has.raw && 'answer');
      scene.abort();
      // Long enough for a cancel to be sent, if one were going to be.
      await sleep(30);
      if (!scene.has.raw) assert.equal(scene.far.cancels, 0, 'a cancel was aimed at COMMIT');
      scene.far.resume();
    },
    ends: SUCCESS,
  },
].map((fault) => ({ ends: ABORTED, ...fault }));

/** Aborts during a lock wait, keeps the cancel from the server, and lets the statement end by itself. */
async function outrunCancel(scene) {
  scene.far.cancelGate.shut();
  await scene.blockedBy('table');
  scene.abort();
  await until('a cancel was sent', () => scene.far.cancels > 0);
  await scene.unlock();
}

const OF_THE_CANCEL = [
  {
    name: 'its cancel arrives after the statement has ended',
    alsoNested: true,
    applies: ({ gateway, nested, raw }) => !gateway && !(nested && raw),
    async cause(scene) {
      await outrunCancel(scene);
      const caller = scene.client ?? scene.db;
      const next = scene.settled().then(() => caller.query('SELECT pg_sleep(0.1)'));
      next.catch(() => {});
      // A call that settles too soon has its next statement running when the cancel lands.
      const isRunning = async () => (await scene.backends("wait_event = 'PgSleep'")).length > 0;
      for (let polls = 0; polls < 10 && !(await isRunning()); polls++) await sleep(5);
      scene.far.cancelGate.open();
      await next;
    },
    ends: ABORTED,
  },
  {
    name: 'its cancel never arrives',
    slow: true,
    async cause(scene) {
      await outrunCancel(scene);
      await scene.settled();
      scene.far.cancelGate.open();
    },
    ends: ABORTED,
    closes: true,
  },
  {
    name: 'it is aborted in a lock wait, and the tunnel is full',
    applies: ({ tunnel }) => tunnel,
    tunnel: { maxConnections: 1 },
    async cause(scene) {
      await scene.blockedBy('table');
      await assert.rejects(connect(scene.url, { proxy: scene.proxyUrl }), /503.*limit of 1 connections/);
      scene.abort();
    },
    ends: ABORTED,
  },
];

const OF_THE_SERVER = [
  {
    name: 'the server refuses the first row',
    alsoNested: true,
    cause(scene) {
      const { rejects } = scene.has;
      scene.start({ bad: 'first', flood: !rejects });
      return rejects ? { ends: SUCCESS, rejected: 1 } : { ends: refusalOf(scene.has) };
    },
  },
  {
    name: 'the server refuses a late row',
    cause(scene) {
      const { rejects, segments } = scene.has;
      // Where the row is sent at once, its refusal must be heard even though the source has stalled.
      scene.start({ bad: 'late', afterLast: segments ? undefined : never });
      return rejects ? { ends: SUCCESS, rejected: 1 } : { ends: refusalOf(scene.has) };
    },
  },
  {
    name: 'a deferred constraint refuses the rows',
    applies: (has) => has.loads && !has.rejects,
    async cause(scene) {
      await scene.ask(`ALTER TABLE ${scene.table} ADD UNIQUE (v) INITIALLY DEFERRED`);
      scene.start();
    },
    ends: '23505',
  },
  {
    name: 'the server refuses the COMMIT itself',
    applies: (has) => has.loads && !has.raw,
    async cause(scene) {
      // A cursor that outlives its transaction is run to its end by COMMIT, after every constraint.
      await scene.ask(`CREATE FUNCTION ${scene.table}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          EXECUTE 'DECLARE late CURSOR WITH HOLD FOR SELECT 1 / n FROM generate_series(0, 0) AS n'; RETURN NEW; END $$;
        CREATE TRIGGER late BEFORE INSERT ON ${scene.table} FOR EACH ROW WHEN (NEW.n = 1) EXECUTE FUNCTION ${scene.table}()`);
      scene.start();
      await scene.settled();
      assert.ok(scene.commitWasSent);
      // The gateway tells its callers only of what their rows did.
      return { ends: scene.has.gateway ? 'GATEWAY_FAILED' : '22012' };
    },
  },
  {
    name: 'statement_timeout strikes',
    alsoNested: true,
    // A segment's statements are short, unless they wait.
    async cause(scene) {
      const options = { settings: { statement_timeout: 60 } };
      if (scene.has.segments) await scene.lock('key');
      scene.start({ flood: true }, options);
    },
    ends: '57014',
  },
  {
    name: 'the backend is terminated midway',
    cause: (scene) => scene.midway().then(() => scene.terminate()),
    ends: TERMINATED,
    closes: true,
  },
  {
    name: 'the backend is terminated in a lock wait',
    cause: (scene) => scene.blockedBy('table').then(() => scene.terminate()),
    ends: '57P01',
    closes: true,
  },
];

async function abortInSilence(scene) {
  scene.near.silent = true;
  scene.abort();
  await scene.settled();
  scene.near.silent = false;
}

const OF_THE_NETWORK = [
  { name: 'the connection is cut midway', cause: (scene) => scene.midway().then(() => scene.near.cut()) },
  {
    name: 'the connection is reset in full flow',
    cause: (scene) => scene.inFullFlow().then(() => scene.near.cut({ reset: true })),
  },
  {
    name: 'the connection is cut in a lock wait',
    alsoNested: true,
    async cause(scene) {
      await scene.blockedBy(lockFor(scene.has));
      scene.near.cut();
      return { ends: lostInWait(scene.has) };
    },
  },
  {
    name: 'the connection is cut before the commit arrives',
    applies: ({ loads }) => loads,
    async cause(scene) {
      await scene.atCommit();
      scene.far.cut();
      return scene.has.parallel && { ends: ASKED };
    },
    ends: UNKNOWN,
  },
  {
    name: 'the connection is cut before the commit is answered',
    applies: ({ loads }) => loads,
    async cause(scene) {
      await scene.atCommit('answer');
      scene.near.cut();
      scene.far.resume();
      return scene.has.parallel && { ends: ASKED };
    },
    ends: UNKNOWN,
  },
  {
    name: 'the proxy loses the database',
    applies: ({ proxy }) => proxy,
    cause: (scene) => scene.midway().then(() => scene.far.cut()),
  },
  {
    name: 'the proxy dies midway',
    applies: ({ proxy }) => proxy,
    cause: (scene) => scene.midway().then(() => scene.proxy.close()),
  },
  {
    name: 'the proxy dies in a lock wait, and the server checks on its clients',
    applies: ({ proxy }) => proxy,
    async cause(scene) {
      await scene.blockedBy(lockFor(scene.has), {}, { settings: { client_connection_check_interval: 20 } });
      await scene.proxy.close();
      return { ends: lostInWait(scene.has) };
    },
  },
  {
    name: 'the network goes silent midway, and it is aborted',
    slow: true,
    async cause(scene) {
      await scene.atRestMidway();
      await abortInSilence(scene);
      await scene.unlock();
    },
    ends: ABORTED,
  },
  {
    name: 'the network goes silent during the commit, and it is aborted',
    slow: true,
    applies: ({ loads }) => loads,
    async cause(scene) {
      await scene.atCommit();
      await abortInSilence(scene);
      scene.far.resume();
    },
    ends: UNKNOWN,
  },
].map((fault) => ({ ends: LOST, closes: true, ...fault }));

export const FAULTS = [...OF_THE_CALLER, ...ABORTS, ...OF_THE_CANCEL, ...OF_THE_SERVER, ...OF_THE_NETWORK];

const happensTo = (fault, { has }) => (fault.alsoNested || !has.nested) && (!fault.applies || fault.applies(has));

export const pairsOf = (faults, cells) =>
  faults.flatMap((fault) => cells.filter((cell) => happensTo(fault, cell)).map((cell) => [cell, fault]));
