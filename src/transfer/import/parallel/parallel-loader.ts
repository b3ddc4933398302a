// Shares an import's rows among several connections, each with a COPY of its own.
//
// Two connections can deadlock without the server noticing. One has inserted a key and waits for more rows, and the
// other waits for that key, so no more rows go out. The server sees no cycle, since this program is one link of it. So
// after a long wait, the idle workers end their statements, and ask the server whether they are blocking another
// worker.
import { ignore, settlesWithin } from '../../../base/async.js';
import { CopyError } from '../../../base/error.js';
import { problemError } from '../../../base/problem.js';
import type { BadRow } from '../../../formats/table.js';
import { reportOf } from '../../../wire/server-error.js';
import { checkSameTable } from '../../catalog/table.js';
import type { Connections, Worker } from '../../parallel/connections.js';
import { inOrder } from '../../transaction.js';
import type { LoadContext } from '../context.js';
import { CopyLoader } from '../copy-loader.js';
import type { Counts, Loader, Piece } from '../piece.js';
import { LineLog } from './line-log.js';

const DEADLOCK_CHECK_MS = 500;

// Those of our sessions that wait for this one, and whether they do so directly, for a row.
const WAITING_SQL = `WITH RECURSIVE waits(pid, blocker, direct) AS (
    SELECT pid, pg_catalog.unnest(pg_catalog.pg_blocking_pids(pid)), locktype = 'transactionid' FROM pg_catalog.pg_locks
    WHERE pid = ANY ($1::pg_catalog.int4[]) AND NOT granted AND locktype <> 'extend'
  UNION SELECT pid, pg_catalog.unnest(pg_catalog.pg_blocking_pids(blocker)), false FROM waits)
SELECT pid, direct FROM waits WHERE blocker = pg_catalog.pg_backend_pid() ORDER BY direct DESC LIMIT 1`;

interface LoadWorker extends Worker {
  loader: CopyLoader;
  lines: LineLog;
  /** Set while its loader is being called. */
  busy?: Promise<void> | undefined;
  /** It runs no statement, and has none to run. */
  paused: boolean;
}

export class ParallelLoader implements Loader {
  readonly #context: LoadContext;
  readonly #workers: LoadWorker[];
  #nextWorker = 0;
  /** Set once we have cancelled a statement that waits for another of ours. */
  #foundDuplicate = false;

  constructor(context: LoadContext, connections: Connections) {
    this.#context = context;
    connections.explain = this.#explain;
    this.#workers = connections.workers.map((worker, at) => {
      // The failure of any other connection reaches the first through `connections`, already explained.
      const abort = at === 0 ? (error: unknown) => worker.lease.abort(this.#explain(error)) : worker.lease.abort;
      const loader = new CopyLoader({ ...context, lease: { ...worker.lease, abort } });
      return { ...worker, loader, lines: new LineLog(), paused: true };
    });
  }

  get #first(): LoadWorker {
    return this.#workers[0] as LoadWorker;
  }

  #sum(of: (loader: CopyLoader) => number): number {
    return this.#workers.reduce((sum, { loader }) => sum + of(loader), 0);
  }

  get counts(): Counts {
    return { loaded: this.#sum(({ counts }) => counts.loaded), updated: 0, unchanged: 0 };
  }

  get statements(): number {
    return this.#sum(({ statements }) => statements);
  }

  /** The ranges of lines that these workers were sent, in order, with adjacent ranges joined. */
  readonly linesOf = (workers: readonly number[]): [number, number][] => {
    const runs = workers.flatMap((at) => this.#workers[at]?.lines.runs() ?? []).sort(([a], [b]) => a - b);
    const joined: [number, number][] = [];
    for (const run of runs) {
      const last = joined.at(-1);
      if (last && last[1] + 1 === run[0]) last[1] = run[1];
      else joined.push(run);
    }
    return joined;
  };

  /** With one connection, a row that waits for another of ours would have been a duplicate. */
  readonly #explain = (error: unknown): unknown => {
    if (!(error instanceof CopyError)) return error;
    const report = reportOf(error) ?? reportOf(error.cause);
    const pids = [...(report?.detail ?? '').matchAll(/^\D*(\d+)/gm)].map(([, pid]) => pid);
    const amongUs =
      error.code === '40P01' &&
      pids.length > 0 &&
      pids.every((pid) => this.#workers.some((worker) => worker.pid === pid));
    if (!amongUs && !(error.code === '57014' && this.#foundDuplicate)) return error;
    // The context names the index, in any language.
    const constraint = /^[^\n]*\(\d+,\d+\)[^\n]*?["»«] ?([^"»«\n]+?) ?["»«]/.exec(report?.where ?? '')?.[1];
    const reason = `duplicate key: two rows of the source conflict${constraint ? ` in "${constraint}"` : ''}`;
    const hint = 'They went to different connections. Without parallel, the error gives the key.';
    return problemError({ code: '23505', reason, line: error.line, constraint, hint, cause: error });
  };

  #start(worker: LoadWorker, work: () => Promise<unknown>, pauses = false): void {
    worker.paused = false;
    worker.busy = work().then(
      () => void Object.assign(worker, { busy: undefined, paused: pauses }),
      (error) => this.#first.lease.abort(this.#explain(error)),
    );
  }

  async #lookForWaiters({ lease }: LoadWorker): Promise<void> {
    lease.signal.throwIfAborted();
    const { rows } = await lease.wait(lease.driver.query(WAITING_SQL, [`{${this.#workers.map(({ pid }) => pid)}}`]));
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
    if (cancelled) await settlesWithin(lease.wait(new Promise(ignore)), 2 * DEADLOCK_CHECK_MS);
    throw new CopyError('cancelled', { code: '57014' });
  }

  /** Waits until one of these workers is free, and gives it. */
  async #free(workers: readonly LoadWorker[]): Promise<LoadWorker> {
    const { signal, wait } = this.#first.lease;
    for (;;) {
      signal.throwIfAborted();
      const free = workers.find(({ busy }) => !busy);
      if (free) return free;
      const oneIsDone = wait(Promise.race(workers.map(({ busy }) => busy)));
      while (!(await settlesWithin(oneIsDone, DEADLOCK_CHECK_MS))) {
        for (const worker of this.#workers.filter(({ busy }) => !busy))
          this.#start(worker, () => worker.loader.endCopy().then(() => this.#lookForWaiters(worker)), true);
      }
    }
  }

  async send(piece: Piece): Promise<void> {
    const start = this.#nextWorker++ % this.#workers.length;
    const worker = await this.#free([...this.#workers.slice(start), ...this.#workers.slice(0, start)]);
    worker.lines.add(piece.origins.line(0), piece.origins.line(piece.rows - 1));
    this.#start(worker, () => worker.loader.send(piece));
  }

  async refuse({ problem }: BadRow): Promise<void> {
    // A server may be about to refuse an earlier row.
    await this.endCopy();
    throw problemError(problem);
  }

  async endCopy(): Promise<void> {
    for (;;) {
      const active = this.#workers.filter(({ busy, paused }) => busy || !paused);
      if (active.length === 0) return;
      for (const worker of active) if (!worker.busy) this.#start(worker, () => worker.loader.endCopy(), true);
      await this.#free(active);
    }
  }

  async finish<T>(next: () => Promise<T>): Promise<T> {
    const { lease, table } = this.#context;
    await this.endCopy();
    lease.signal.throwIfAborted();
    // Each connection looked the table's name up at another moment, and only it knows what it found.
    const checks = this.#workers.map((worker) => checkSameTable(worker.lease.driver, table));
    const [, result] = await lease.wait(inOrder([inOrder(checks), next()]));
    return result;
  }
}
