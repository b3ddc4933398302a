// Finds the sequences that an import has left behind, and moves them or warns. Loading explicit ids does not advance a
// column's sequence, so the next plain INSERT would collide.

import { quoted } from '../../base/error.js';
import type { Sequence, TargetColumn } from '../catalog/table.js';
import { identifier, literal } from '../sql.js';
import { inOrder } from '../transaction.js';
import type { ImportContext, LoadContext } from './context.js';

export interface SequenceLag {
  column: TargetColumn;
  /** The furthest id in the table. */
  reached: string;
}

/** A table of one row, with `last_value` and `is_called`. */
function stateSql({ oid, sql, selectable }: Sequence): string {
  if (selectable) return sql;
  return `(SELECT COALESCE(drawn, seqstart) AS last_value, drawn IS NOT NULL AS is_called
    FROM pg_catalog.pg_sequence, pg_catalog.pg_sequence_last_value(seqrelid) drawn
    WHERE seqrelid = ${literal(oid)}::pg_catalog.oid) state`;
}

/**
 * Citus gives each node its own 2^48 values of a sequence. An id that another node drew says nothing of this one's
 * place, and moving on to it would make the two draw the same ids.
 */
const ownRangeSql = (column: string, { oid }: Sequence): string =>
  `WHERE ${column}::pg_catalog.int8 >> 48 =
    (SELECT seqstart >> 48 FROM pg_catalog.pg_sequence WHERE seqrelid = ${literal(oid)}::pg_catalog.oid)`;

/** Sends its queries at once, so that they can follow the last of the data. */
export async function findLaggingSequences(
  { lease, table, options }: LoadContext,
  filled: Iterable<TargetColumn>,
): Promise<SequenceLag[]> {
  const checks = [...filled].map(async (column) => {
    const { sequence, name, type } = column;
    if (!sequence || !/^(int\d|numeric)$/.test(type.kind) || !(sequence.readable || options.syncSequences)) return [];
    const [furthest, past] = sequence.ascending ? ['max', '>'] : ['min', '<'];
    const own = table.extension === 'citus' ? ownRangeSql(identifier(name), sequence) : '';
    const { rows } = await lease.driver.query(
      `SELECT reached::pg_catalog.int8 FROM ${stateSql(sequence)}, (SELECT pg_catalog.${furthest}(${identifier(name)}) AS reached FROM ${table.sql} ${own}) ids
       WHERE reached ${past} last_value OR (reached = last_value AND NOT is_called)`,
    );
    return rows.map(([reached]) => ({ column, reached: reached as string }));
  });
  return (await inOrder(checks)).flat();
}

/** No rollback undoes a setval, so this comes last, and a dry run skips it. */
export async function advanceSequencesOrWarn(
  { lease, options, warnings }: ImportContext,
  lags: readonly SequenceLag[],
): Promise<void> {
  for (const { column, reached } of lags) {
    if (!options.syncSequences) {
      warnings.add(
        'SEQUENCE_BEHIND',
        `the sequence of ${quoted(column.name)} is behind the loaded ids: syncSequences moves it forward`,
      );
    } else if (!options.dryRun) {
      const sequence = column.sequence as Sequence;
      // Another session may have moved it meanwhile, and it must never go back.
      const value = `${sequence.ascending ? 'GREATEST' : 'LEAST'}(last_value, $1::pg_catalog.int8)`;
      await lease.wait(
        lease.driver.query(
          `SELECT pg_catalog.setval(${literal(sequence.oid)}::pg_catalog.oid, ${value}) FROM ${stateSql(sequence)}`,
          [reached],
        ),
      );
    }
  }
}
