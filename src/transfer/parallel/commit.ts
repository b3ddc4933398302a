// Commits the transactions of several connections, once each has stored its rows and passed its checks.
//
// With prepared transactions, all are prepared and only then is any committed, so a commit that stops halfway can be
// finished. Without them all the commits are sent at once. Either way, where a connection is lost, another asks the server
// what became of its transaction.
import { ignore, settlesWithin, untilAborted } from '../../base/async.js';
import { CopyError, messageOf } from '../../base/error.js';
import type { Driver } from '../../drivers/driver.js';
import { inOrder } from '../transaction.js';
import type { Connections, Worker } from './connections.js';
import { preparedName } from './prepared.js';

const DEADLINE_MS = 5000;
const RETRY_MS = 50;

const READY_SQL = `SELECT pg_catalog.pg_current_xact_id(), pg_catalog.current_setting('max_prepared_transactions')::pg_catalog.int4
  - (SELECT pg_catalog.count(*) FROM pg_catalog.pg_prepared_xacts)`;

type XactStatus = 'committed' | 'aborted' | 'in progress';

/** Runs the statement, if any, until the server says that the transaction has ended, or time is up. */
async function finalStatus(
  driver: Driver,
  id: string,
  ending: string | undefined,
  signal: AbortSignal,
): Promise<XactStatus> {
  for (;;) {
    if (ending) await untilAborted(driver.control(ending).catch(ignore), signal);
    const { rows } = await untilAborted(driver.query('SELECT pg_catalog.pg_xact_status($1)', [id]), signal);
    if (rows[0]?.[0] !== 'in progress') return rows[0]?.[0] as XactStatus;
    await untilAborted(new Promise((resolve) => setTimeout(resolve, RETRY_MS)), signal);
  }
}

/**
 * Learns how each transaction ended, after running its statement from `endings`, if any. It uses a worker's connection
 * that is still alive, or else a new one. It goes in order, which prepared.ts relies on.
 */
async function resolveTransactions(
  connections: Connections,
  ids: readonly (string | undefined)[],
  endings: readonly string[] = [],
): Promise<XactStatus[]> {
  const statuses = ids.map((id): XactStatus => (id ? 'in progress' : 'committed'));
  const stop = new AbortController();
  const work = async () => {
    for (const worker of [...connections.workers.slice(1), undefined]) {
      if (!statuses.includes('in progress')) return;
      const driver = worker?.lease.driver ?? (await connections.openDriver(stop.signal));
      const each = async () => {
        // Only the role that prepared a transaction may end it.
        await untilAborted(driver.query('SET ROLE NONE'), stop.signal);
        for (const [at, id] of ids.entries())
          if (statuses[at] === 'in progress')
            statuses[at] = await finalStatus(driver, id as string, endings[at], stop.signal);
      };
      await each().catch(ignore);
      if (!worker) await driver.close();
    }
  };
  await settlesWithin(work(), DEADLINE_MS);
  stop.abort();
  return statuses;
}

const failureIn = (outcomes: readonly PromiseSettledResult<void>[]) =>
  outcomes.find((outcome) => outcome.status === 'rejected');

async function commitPrepared(connections: Connections, ids: readonly string[]): Promise<void> {
  const { pid } = connections.workers[0] as Worker;
  const names = ids.map((_, at) => `'${preparedName(pid, ids[0] as string, at)}'`);
  const prepare = ({ transaction }: Worker, at: number) =>
    transaction.commit(`SET LOCAL ROLE NONE; PREPARE TRANSACTION ${names[at]}`);
  const failure = failureIn(await Promise.allSettled(connections.workers.map(prepare)));
  if (failure) await Promise.all(connections.workers.map(({ transaction }) => transaction.rollBack()));
  const endings = names.map((name) => `${failure ? 'ROLLBACK' : 'COMMIT'} PREPARED ${name}`);
  const statuses = await resolveTransactions(connections, ids, endings);
  const left = endings.filter((_, at) => statuses[at] === 'in progress');
  const hint =
    left.length > 0
      ? `A prepared transaction keeps its locks. Run each of these, if it is still there: ${left.join('; ')}`
      : undefined;
  if (failure) {
    const { reason: cause } = failure;
    // Whatever became of the connection, nothing was committed.
    if (!hint && cause?.code !== '08007') throw cause;
    throw new CopyError(
      `nothing was stored, since a connection failed before the commit: ${messageOf(cause?.cause ?? cause)}`,
      { code: '08006', hint, cause },
    );
  }
  if (hint)
    throw new CopyError('the rows are safe in prepared transactions, but not all of those could be committed', {
      code: '08007',
      hint,
    });
}

/** `linesOf` gives the runs of lines that some workers were sent. */
export async function commitTogether(
  connections: Connections,
  linesOf: (workers: number[]) => [number, number][],
): Promise<void> {
  const { workers } = connections;
  const { signal, wait } = (workers[0] as Worker).lease;
  signal.throwIfAborted();
  const answers = (await wait(inOrder(workers.map(({ lease }) => lease.driver.query(READY_SQL))))).map(
    ({ rows }) => rows[0] ?? [],
  );
  const ids = answers.map(([id]) => id as string);
  signal.throwIfAborted();
  connections.detach();
  if (Number(answers[0]?.[1]) >= workers.length) return commitPrepared(connections, ids);

  const outcomes = await Promise.allSettled(workers.map(({ transaction }) => transaction.commit()));
  const failure = failureIn(outcomes);
  if (!failure) return;
  await Promise.all(workers.map(({ transaction }) => transaction.rollBack()));
  const statuses = await resolveTransactions(
    connections,
    ids.map((id, at) => (outcomes[at]?.status === 'fulfilled' ? undefined : id)),
  );
  const workersWith = (status: XactStatus) => [...statuses.keys()].filter((at) => statuses[at] === status);
  if (linesOf([...workersWith('aborted'), ...workersWith('in progress')]).length === 0) return;
  const storedLines = linesOf(workersWith('committed'));
  const unknown = linesOf(workersWith('in progress'));
  const cause = failure.reason;
  if (storedLines.length === 0) throw unknown.length === 0 && cause?.code === '08007' ? cause.cause : cause;
  const listed = (runs: [number, number][]) =>
    runs
      .slice(0, 10)
      .map(([from, to]) => `${from}-${to}`)
      .join(', ') + (runs.length > 10 ? ` and ${runs.length - 10} more runs` : '');
  const rest = unknown.length > 0 ? `. Whether these are is unknown: ${listed(unknown)}` : '';
  const error = new CopyError(
    `only some of the connections committed. These lines are stored: ${listed(storedLines)}${rest}`,
    {
      code: 'PARTLY_COMMITTED',
      hint: "Import the file again with onConflict, or remove those rows. With the server's max_prepared_transactions, this cannot happen.",
      cause,
    },
  );
  throw Object.assign(error, { storedLines });
}
