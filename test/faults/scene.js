// One transfer with a table, a connection and a network of its own, and the handles by which a fault
// is brought about.
//
//   client ── near ── tunnel or gateway ── far ── server      Without a proxy, near and far are one relay.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { wrap } from '../../src/drivers/pg/index.ts';
import { connect } from '../../src/index.ts';
import { createGateway, createTunnel } from '../../src/proxy/index.ts';
import { Gate, Relay } from '../support/faulty-relay.js';
import { postgres, webSocket } from '../support/framing.js';

export const ABORTED = new Error('the caller has had enough');
export const THROWN = new Error("a fault in the caller's code");
const FEW_ROWS = 3;

// Only a hang should reach this.
const HANG_MS = 60_000;
const BATCH_ROWS = 128;
// More than every buffer holds, and yet a transfer that fails to stop cannot fill the disk.
const FLOOD_ROWS = 400_000;
const PADDING = 'v'.repeat(1000);
const UNDER_WAY_BYTES = 100_000;
const COPY_DONE = Buffer.from('c\0\0\0\x04');
const ignore = () => {};

export async function until(what, check) {
  for (const deadline = Date.now() + HANG_MS; !(await check()); await sleep(2))
    assert.ok(Date.now() < deadline, `it never came true that ${what}`);
}

function soon(what, work) {
  const done = new AbortController();
  const hang = sleep(HANG_MS, undefined, done).then(() => assert.fail(`it never came true that ${what}`));
  return Promise.race([work, hang]).finally(() => done.abort());
}

const listenersOf = (client) =>
  [client, client.connection, client.connection.stream].flatMap((emitter) =>
    emitter
      .eventNames()
      .map((name) => `${String(name)}: ${emitter.listenerCount(name)}`)
      .sort(),
  );

export class Scene {
  /** Also the `application_name` of the connection under test. */
  table = `t_${randomBytes(6).toString('hex')}`;
  /** Rows that the source has given, or that the query should. */
  rows = 0;
  sourceIsOpen = false;
  readerLeft = false;
  /** Whether the client has asked for the rows to be kept. */
  commitWasSent = false;
  #controller = new AbortController();
  #plan = {};
  #stall = new Gate();
  #stalled = false;
  #afterStall;
  #outcome;
  #holder;

  /** `stage` has the server's `url` and `port`, and `admin`, a connection to it. */
  constructor(stage, cell) {
    Object.assign(this, { stage, cell, has: cell.has });
  }

  get signal() {
    return this.#controller.signal;
  }

  /** The table that rows are loaded into, if any are. */
  get target() {
    return this.has.twoSided && this.has.unloads ? this.other.table : this.table;
  }

  async ask(sql) {
    return (await this.stage.admin.query(sql)).rows.flat();
  }

  async open(proxyOptions) {
    const { has, stage, table } = this;
    const create = (name) =>
      this.ask(
        `CREATE TABLE ${name} (n int PRIMARY KEY CHECK (n >= 0), v varchar(1000)); INSERT INTO ${name} VALUES (0)`,
      );
    await create(table);
    if (has.twoSided) {
      this.other = { table: `${table}_other`, db: await connect(`${stage.url}&application_name=${table}_other`) };
      await create(this.other.table);
    }
    this.far = await Relay.start({ port: stage.port, framing: postgres });
    this.near = this.far;
    this.url = `${this.far.urlFor(stage.url)}&application_name=${table}`;
    if (has.proxy) await this.#startProxy(proxyOptions);
    this.near.onRequest = (bytes) => {
      this.commitWasSent ||= this.isCommit(bytes);
    };
    if (has.wrap) {
      this.client = new pg.Client(this.url);
      await this.client.connect();
      this.clientListeners = listenersOf(this.client);
      this.db = wrap(this.client);
    } else if (!has.gateway) {
      this.db = await connect(this.url, { proxy: this.proxyUrl });
    }
    if (has.nested) await (this.client ?? this.db).query(`BEGIN; INSERT INTO earlier_work VALUES ('${table}')`);
  }

  async #startProxy(options) {
    const service = this.has.tunnel
      ? createTunnel({ allow: [`127.0.0.1:${this.far.port}`], onFailure: ignore, ...options })
      : createGateway({ connect: () => connect(this.url), authorize: () => this.grant, onFailure: ignore });
    this.proxy = await service.listen(0);
    this.near = await Relay.start({ port: Number(new URL(this.proxy.url).port), framing: webSocket });
    this.proxyUrl = this.near.urlFor(this.proxy.url);
  }

  /** A bare COPY commits by ending its data. */
  isCommit(bytes) {
    if (this.has.raw) return bytes.includes(COPY_DONE);
    return bytes.includes('COMMIT\0') || bytes.includes('"commit"');
  }

  // The caller's end of the rows.

  /**
   * By default there are a few rows. The plan can change that:
   *   count       there are so many
   *   flood       they go on and on
   *   stall       once many have crossed, the source or the reader stalls, until `goOn`
   *   bad         'first', or 'late', which is after many: a row that the server refuses
   *   afterLast   is awaited after the last row, before the end is known
   */
  start(plan = {}, options = {}) {
    this.#plan = plan;
    this.#stall.shut();
    this.#outcome = (async () => this.cell.run(this, { signal: this.signal, ...options }))().then(
      (value) => ({ value }),
      (error) => ({ error }),
    );
    this.#outcome.then(() => {
      this.hasSettled = true;
    });
  }

  get #isUnderWay() {
    return this.far.passed[this.has.loads ? 'client' : 'server'] > UNDER_WAY_BYTES;
  }

  async #stallHere() {
    this.#stalled = true;
    await this.#stall.opened;
    if (this.#afterStall === 'throw') throw THROWN;
  }

  async *#batches() {
    const { count = FEW_ROWS, flood, stall, bad, afterLast } = this.#plan;
    const make = (length, v) => Array.from({ length }, () => [++this.rows, v]);
    if (bad === 'first') yield [[-1, 'v']];
    while ((flood && this.rows < FLOOD_ROWS) || ((stall || bad === 'late') && !this.#isUnderWay))
      yield make(BATCH_ROWS, PADDING);
    if (stall) await this.#stallHere();
    yield make(count, 'v');
    if (bad === 'late') yield [[-1, 'v']];
    await afterLast?.();
  }

  /** `items` turns a batch of rows into what the function takes. */
  source(items) {
    const batches = this.#batches();
    const iterator = (async function* () {
      for await (const batch of batches) yield* items(batch);
    })();
    const closed = () => {
      this.sourceIsOpen = false;
      return { done: true };
    };
    this.sourceIsOpen = true;
    const next = () =>
      iterator.next().then(
        (step) => (step.done ? closed() : step),
        (error) => closed() && Promise.reject(error),
      );
    return { [Symbol.asyncIterator]: () => ({ next, return: async () => closed() }) };
  }

  /** The same rows, from the server. Where they are unloaded, the bad one divides by zero. */
  query(table = this.table) {
    const { count = FEW_ROWS, flood, stall, bad } = this.#plan;
    const many = flood || stall || bad;
    this.rows = many ? FLOOD_ROWS : count;
    const refused = this.has.loads ? '-n' : 'n / (n - n)';
    const n = bad ? `CASE n WHEN ${bad === 'late' ? 1000 : 1} THEN ${refused} ELSE n END AS n` : 'n';
    const series = `SELECT generate_series(1, ${this.rows}) AS n FROM ${table}`;
    return `SELECT ${n}, repeat('v', ${many ? PADDING.length : 1}) AS v FROM (${series}) AS series`;
  }

  /** Resolves to the number of rows. */
  async read(chunks, count) {
    let rows = 0;
    for await (const chunk of chunks) {
      rows += count(chunk);
      if (this.#plan.stall) await this.#stallHere();
      this.readerLeft = this.#afterStall === 'leave';
      if (this.readerLeft) break;
      await this.delivered(rows);
    }
    return rows;
  }

  delivered(rows) {
    return rows === this.rows ? this.#plan.afterLast?.() : undefined;
  }

  // Moments to wait for.

  #until(what, check) {
    return until(what, async () => {
      if (await check()) return true;
      if (!this.hasSettled) return false;
      const { error } = await this.#outcome;
      assert.fail(`the call settled before ${what}: ${error?.stack ?? 'it succeeded'}`);
    });
  }

  /** Starts, and waits until the source or the reader has stalled. A transfer with neither runs on. */
  async midway(options) {
    this.start({ stall: true }, options);
    await this.#until('it was midway', () => (this.has.twoSided ? this.#isUnderWay : this.#stalled));
  }

  /** For scenes that are played at once. A copy has no source or reader to stall, and would run on while the others wait. */
  atRestMidway() {
    return this.has.twoSided ? this.blockedBy('table') : this.midway();
  }

  async inFullFlow(options) {
    this.start({ flood: true }, options);
    await this.#until('it was under way', () => this.#isUnderWay);
  }

  async backends(condition) {
    const sql = `SELECT pid FROM pg_stat_activity WHERE application_name = '${this.table}' AND ${condition}`;
    return this.ask(sql);
  }

  backendWaitsFor(event) {
    const waits = () => this.backends(`'${event}' IN (wait_event, wait_event_type)`);
    return this.#until(`the backend waited for ${event}`, async () => (await waits()).length > 0);
  }

  /** Has someone else lock the `'table'`, or the first row's `'key'`. */
  async lock(what) {
    this.#holder = await connect(this.stage.url);
    await this.#holder.query(
      `BEGIN; ${what === 'key' ? `INSERT INTO ${this.table} VALUES (1)` : `LOCK ${this.table}`}`,
    );
  }

  /** Starts, and waits until such a lock holds it up. */
  async blockedBy(what, plan, options) {
    await this.lock(what);
    this.start(plan, options);
    await this.backendWaitsFor('Lock');
  }

  /** Waits until every buffer on the way to the server is full. */
  async backedUp() {
    const progress = () => `${this.rows} ${this.far.passed.client}`;
    await this.#until('the rows backed up', async () => progress() === (await sleep(25).then(progress)));
  }

  /** Starts, and holds the commit just short of the server, or with `'answer'`, the answer to it. */
  async atCommit(held, options) {
    const reached = this.far.stopAt('client', (message) => (this.isCommit(message) ? 0 : undefined));
    this.start({}, options);
    await soon('the commit was sent', reached);
    if (held !== 'answer') return;
    this.far.resume();
    await soon(
      'the commit was answered',
      this.far.stopAt('server', () => 0),
    );
  }

  // What can be done to it.

  abort() {
    this.#controller.abort(ABORTED);
  }

  /** Ends the stall. The source or the reader may then `'throw'`, or the reader `'leave'`. */
  goOn(how) {
    this.#afterStall = how;
    this.#stall.open();
  }

  async unlock() {
    await this.#holder?.close();
  }

  async terminate() {
    await this.ask(`SELECT pg_terminate_backend(${(await this.backends('true'))[0]})`);
  }

  /** `{ value }` or `{ error }`. A reader has to read on to hear of it, but a stalled source stays stalled. */
  settled() {
    if (this.has.reader) this.#stall.open();
    return soon('the call settled', this.#outcome);
  }

  /** As the caller would, at the end. */
  async hangUp() {
    await Promise.all([this.db?.close(), this.other?.db.close()]);
    if (!this.client) return;
    if (!this.client.connection.stream.destroyed)
      assert.deepEqual(listenersOf(this.client), this.clientListeners, 'listeners were left on the client');
    await this.client.end();
  }

  /** By force, whatever state a failed check has left. */
  async dismantle() {
    this.abort();
    this.client?.on('error', ignore);
    await Promise.all([this.near?.close(), this.far?.close(), this.proxy?.close(), this.unlock()]);
    await Promise.all([this.db?.close(), this.other?.db.close()]);
  }
}
