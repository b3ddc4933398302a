// Shares an import's rows among several connections, each with a loader of its own.
//
// Two of those can wait on each other unseen. One has inserted a key and waits for more rows, and the other waits for that
// key, so no more rows go out. The server sees no deadlock, since one link of the circle is this program. So when a wait
// lasts, the others end their statements, and ask the server whether they are what holds it up.
import { ignore, settlesWithin } from '../../../base/async.js';
import { CopyError } from '../../../base/error.js';
import { problemError } from '../../../base/problem.js';
import type { BadRow } from '../../../formats/table.js';
import { reportOf } from '../../../wire/server-error.js';
import type { Crew, Member } from '../../parallel/crew.js';
import type { Counts, Loader, Piece } from '../piece.js';
import { LineLog } from './line-log.js';

const PATIENCE_MS = 500;

// Those of our sessions that wait for this one, and whether they do so directly, for a row.
const WAITING_SQL = `WITH RECURSIVE waits(pid, blocker, direct) AS (
    SELECT pid, pg_catalog.unnest(pg_catalog.pg_blocking_pids(pid)), locktype = 'transactionid' FROM pg_catalog.pg_locks
    WHERE pid = ANY ($1::pg_catalog.int4[]) AND NOT granted AND locktype <> 'extend'
  UNION SELECT pid, pg_catalog.unnest(pg_catalog.pg_blocking_pids(blocker)), false FROM waits)
SELECT pid, direct FROM waits WHERE blocker = pg_catalog.pg_backend_pid() ORDER BY direct DESC LIMIT 1`;

interface Lane extends Member {
  loader: Loader;
  lines: LineLog;
  /** Set while its loader is being called. */
  busy?: Promise<void> | undefined;
  /** It runs no statement, and has none to run. */
  paused: boolean;
}

export class ParallelLoader implements Loader {
  readonly splitsPieces: boolean;
  readonly #lanes: Lane[];
  readonly #stops: boolean;
  #turn = 0;
  /** Set once we have cancelled a statement that waits for another of ours. */
  #foundDuplicate = false;

  /** `stops` says that the first bad row ends the import. */
  constructor(crew: Crew, loaders: readonly Loader[], stops: boolean) {
    this.#lanes = crew.members.map((member, at) => ({
      ...member,
      loader: loaders[at] as Loader,
      lines: new LineLog(),
      paused: true,
    }));
    this.#stops = stops;
    this.splitsPieces = !!loaders[0]?.splitsPieces;
    crew.explain = this.explain;
  }

  get #first(): Lane {
    return this.#lanes[0] as Lane;
  }

  #sum(of: (loader: Loader) => number): number {
    return this.#lanes.reduce((sum, { loader }) => sum + of(loader), 0);
  }

  get expectsToCopy(): boolean {
    return this.#lanes.every(({ loader }) => loader.expectsToCopy);
  }

  get counts(): Counts {
    const sum = (name: keyof Counts) => this.#sum(({ counts }) => counts[name]);
    return { loaded: sum('loaded'), updated: sum('updated'), unchanged: sum('unchanged') };
  }

  get statements(): number {
    return this.#sum(({ statements }) => statements);
  }

  /** In order, with runs that touch joined. */
  readonly linesOf = (members: readonly number[]): [number, number][] => {
    const runs = members.flatMap((at) => this.#lanes[at]?.lines.runs() ?? []).sort(([a], [b]) => a - b);
    const joined: [number, number][] = [];
    for (const run of runs) {
      const last = joined.at(-1);
      if (last && last[1] + 1 === run[0]) last[1] = run[1];
      else joined.push(run);
    }
    return joined;
  };

  /** With one connection, a row that waits for another of ours would have been a duplicate. */
  readonly explain = (error: unknown): unknown => {
    if (!(error instanceof CopyError)) return error;
    const report = reportOf(error) ?? reportOf(error.cause);
    const pids = [...(report?.detail ?? '').matchAll(/^\D*(\d+)/gm)].map(([, pid]) => pid);
    const amongUs =
      error.code === '40P01' && pids.length > 0 && pids.every((pid) => this.#lanes.some((lane) => lane.pid === pid));
    if (!amongUs && !(error.code === '57014' && this.#foundDuplicate)) return error;
    // The context names the index, in any language.
    const constraint = /^[^\n]*\(\d+,\d+\)[^\n]*?["»«] ?([^"»«\n]+?) ?["»«]/.exec(report?.where ?? '')?.[1];
    const reason = `duplicate key: two rows of the source conflict${constraint ? ` in "${constraint}"` : ''}`;
    const hint = 'They went to different connections. Without parallel, the error gives the key.';
    return problemError({ code: '23505', reason, line: error.line, constraint, hint, cause: error });
  };

  #start(lane: Lane, work: () => Promise<unknown>, pauses = false): void {
    lane.paused = false;
    lane.busy = work().then(
      () => void Object.assign(lane, { busy: undefined, paused: pauses }),
      (error) => this.#first.lease.abort(this.explain(error)),
    );
  }

  async #lookForWaiters({ lease }: Lane): Promise<void> {
    lease.signal.throwIfAborted();
    const { rows } = await lease.wait(lease.driver.query(WAITING_SQL, [`{${this.#lanes.map(({ pid }) => pid)}}`]));
    const [pid, direct] = rows[0] ?? [];
    if (!pid) return;
    if (direct !== 't')
      throw new CopyError(
        "deadlock: one of the import's connections waits for another session, which waits for a second of them",
        { code: '40P01' },
      );
    this.#foundDuplicate = true;
    // The cancelled statement's error names its line. Failing that, the import ends without one.
    const cancelled = await lease.wait(
      lease.driver.query('SELECT pg_catalog.pg_cancel_backend($1)', [pid]).catch(ignore),
    );
    if (cancelled) await settlesWithin(lease.wait(new Promise(ignore)), 2 * PATIENCE_MS);
    throw new CopyError('cancelled', { code: '57014' });
  }

  /** Waits until one of these lanes is free, and gives it. */
  async #free(lanes: readonly Lane[]): Promise<Lane> {
    const { signal, wait } = this.#first.lease;
    for (;;) {
      signal.throwIfAborted();
      const free = lanes.find(({ busy }) => !busy);
      if (free) return free;
      if (await settlesWithin(wait(Promise.race(lanes.map(({ busy }) => busy))), PATIENCE_MS)) continue;
      for (const lane of this.#lanes.filter(({ busy }) => !busy))
        this.#start(lane, () => lane.loader.pause().then(() => this.#lookForWaiters(lane)), true);
    }
  }

  async send(piece: Piece): Promise<void> {
    const [lanes, { keySums, origins, rows }] = [this.#lanes, piece];
    if (!keySums) {
      const turn = this.#turn++ % lanes.length;
      const lane = await this.#free([...lanes.slice(turn), ...lanes.slice(0, turn)]);
      lane.lines.add(origins.line(0), origins.line(rows - 1));
      return this.#start(lane, () => lane.loader.send(piece));
    }
    const shares = lanes.map((): number[] => []);
    // A checksum is linear in its bits, so its remainder would follow patterns in the keys.
    for (let row = 0; row < rows; row++)
      shares[Math.floor(((Math.imul(keySums[row] as number, 0x9e3779b1) >>> 0) * lanes.length) / 2 ** 32)]?.push(row);
    for (const [at, share] of shares.entries()) {
      if (share.length === 0) continue;
      const lane = await this.#free([lanes[at] as Lane]);
      for (const row of share) lane.lines.add(origins.line(row), origins.line(row));
      this.#start(lane, () => lane.loader.send(piece, share));
    }
  }

  async refuse(row: BadRow): Promise<void> {
    // A server may be about to refuse an earlier row.
    if (this.#stops) await this.pause();
    const lane = await this.#free([this.#first]);
    this.#start(lane, () => lane.loader.refuse(row));
    await this.#free([lane]);
  }

  async pause(): Promise<void> {
    for (
      let lane: Lane | undefined = this.#first;
      lane;
      lane = this.#lanes.find(({ busy, paused }) => busy || !paused)
    ) {
      for (const one of this.#lanes) if (!one.busy && !one.paused) this.#start(one, () => one.loader.pause(), true);
      await this.#free([lane]);
    }
  }

  async finish<T>(next: () => Promise<T>): Promise<T> {
    await this.pause();
    for (const { loader } of this.#lanes) await loader.finish(async () => {});
    return this.#first.lease.wait(next());
  }
}
