// The loader of a plain import. Rows stream into one COPY, or a new one when the wire or the columns change. The first
// bad row fails the import.
import { problemError } from '../../base/problem.js';
import type { BadRow } from '../../formats/table.js';
import { checkSameTable } from '../catalog/table.js';
import { identifiers } from '../sql.js';
import { inOrder } from '../transaction.js';
import type { LoadContext } from './context.js';
import { CopyStatement } from './copy-statement.js';
import { type Counts, isServerError, type Loader, type Piece, serverProblem, shareStatement } from './piece.js';
import { SentRows } from './sent-rows.js';

type Copy = CopyStatement & Pick<Piece, 'layout'>;

export class CopyLoader implements Loader {
  readonly counts: Counts = { loaded: 0, updated: 0, unchanged: 0 };
  statements = 0;
  readonly #context: LoadContext;
  #copy: Copy | undefined;
  #sent = new SentRows();

  constructor(context: LoadContext) {
    this.#context = context;
  }

  async send(piece: Piece): Promise<void> {
    if (this.#copy && !shareStatement(this.#copy, piece)) await this.endCopy();
    this.#copy ??= this.#start(piece);
    this.#sent.add(piece);
    await this.#copy.write(piece.bytes, piece.recycle);
  }

  #start({ layout, wire }: Piece): Copy {
    const { table, lease } = this.#context;
    const into = `${table.sql} (${identifiers(layout.columns.map(({ column }) => column.name))})`;
    const copy = Object.assign(new CopyStatement(this.#context, into, wire, table.name, layout.defaultMarker), {
      layout,
    });
    // The import may be waiting for its source, so a server error must abort that wait.
    copy.channel.onError((error) => lease.abort(this.#locate(error, copy)));
    this.#sent = new SentRows();
    this.statements++;
    return copy;
  }

  #locate(error: unknown, { layout }: Copy): unknown {
    if (!isServerError(error)) return error;
    // Citus holds rows back for each shard, so a constraint fails at some later line, if it names one at all.
    const isLate = this.#context.table.extension === 'citus' && !error.code.startsWith('22');
    return problemError(serverProblem(error, layout, isLate ? undefined : this.#sent.find((error.line ?? 0) - 1)));
  }

  /** The server may be about to refuse an earlier row, which is then the first bad one. */
  async refuse({ problem }: BadRow): Promise<void> {
    const copy = this.#copy;
    const earlier = copy && (await this.#context.lease.wait(copy.channel.fail()));
    throw copy && earlier ? this.#locate(earlier, copy) : problemError(problem);
  }

  async endCopy(): Promise<void> {
    await this.finish(async () => {});
  }

  async finish<T>(next: () => Promise<T>): Promise<T> {
    const copy = this.#copy;
    this.#copy = undefined;
    if (!copy) return this.#context.lease.wait(next());
    const { lease, table } = this.#context;
    const [loaded, [, result] = []] = await copy.end(() =>
      inOrder([this.statements > 1 && checkSameTable(lease.driver, table), next()]),
    );
    this.counts.loaded += loaded;
    return result as T;
  }
}
