// Loading explicit ids leaves a column's sequence behind, and the next plain INSERT then collides.
import { quoted } from '../../base/error.js';
import { identifier, literal } from '../sql.js';
import type { TableColumn } from '../table.js';
import { inOrder } from '../transaction.js';
import type { LoadContext } from './feed.js';

interface Lag {
  column: TableColumn;
  /** The furthest id in the table. */
  reached: string;
}

/** Sends its queries at once, so that they can follow the last of the data. */
export async function findLaggingSequences(
  { lease, table, options }: LoadContext,
  filled: Iterable<TableColumn>,
): Promise<Lag[]> {
  const checks = [...filled].map(async (column) => {
    const { sequence, name, type } = column;
    if (!sequence || !/^(int\d|numeric)$/.test(type.kind) || !(sequence.readable || options.syncSequences)) return [];
    const [furthest, past] = sequence.ascending ? ['max', '>'] : ['min', '<'];
    const { rows } = await lease.driver.query(
      `SELECT reached::pg_catalog.int8 FROM ${sequence.sql}, (SELECT pg_catalog.${furthest}(${identifier(name)}) AS reached FROM ${table.sql}) ids
       WHERE reached ${past} last_value OR (reached = last_value AND NOT is_called)`,
    );
    return rows.map(([reached]) => ({ column, reached: reached as string }));
  });
  return (await inOrder(checks)).flat();
}

/** No rollback undoes a setval, so this comes last, and a dry run skips it. */
export async function settleSequences({ lease, options, warnings }: LoadContext, lags: readonly Lag[]): Promise<void> {
  for (const { column, reached } of lags) {
    if (!options.syncSequences) {
      warnings.add(
        'SEQUENCE_BEHIND',
        `the sequence of ${quoted(column.name)} is behind the loaded ids: syncSequences moves it forward`,
      );
    } else if (!options.dryRun) {
      const { sql, ascending } = column.sequence as NonNullable<TableColumn['sequence']>;
      // Another session may have moved it meanwhile, and it must never go back.
      const value = `${ascending ? 'GREATEST' : 'LEAST'}(last_value, $1::pg_catalog.int8)`;
      await lease.wait(
        lease.driver.query(`SELECT pg_catalog.setval(${literal(sql)}, ${value}) FROM ${sql}`, [reached]),
      );
    }
  }
}
