// `validate`: the caller's own judgement of each row. It sees the values as they would be stored.
import { callerFailure, invalidOption } from '../../../base/error.js';
import type { TableReader } from '../../../formats/table.js';
import type { ImportContext } from '../context.js';
import type { Flaw, Validate } from '../options.js';
import { CellTexts } from './cell-texts.js';
import { badRowOf, sliceOf, staged } from './stage.js';

function checkFlaw(flaw: Flaw): void {
  if (typeof flaw.message === 'string' && typeof (flaw.column ?? '') === 'string') return;
  throw invalidOption('validate must return nothing for a good row, and { column?, message } for a bad one');
}

export function validated(source: TableReader, { owner, lease }: ImportContext, validate: Validate): TableReader {
  const texts = new CellTexts(owner, ({ fields }) => fields);
  return staged(source, async function* (part) {
    const [{ batch }, { fields, rows }] = [part, texts.read(part)];
    let from = 0;
    for (const [at, cells] of rows.entries()) {
      // The load will refuse a row that cannot be read, and say why.
      if (!cells) continue;
      const row = Object.fromEntries(
        fields.flatMap(({ name, cell }, index) =>
          cells[index] === null && batch.lacks(at, cell) ? [] : [[name, cells[index] as string | null]],
        ),
      );
      let flaw: Awaited<ReturnType<Validate>>;
      try {
        const answer = validate(row);
        flaw = answer && typeof answer === 'object' && 'then' in answer ? await lease.wait(answer) : answer;
      } catch (cause) {
        lease.signal.throwIfAborted();
        // A service that is down says nothing of the row.
        throw callerFailure(`on line ${batch.line(at)}, validate`, 'CALLBACK_FAILED', cause);
      }
      if (flaw === undefined || flaw === null) continue;
      checkFlaw(flaw);
      const { column, message: reason } = flaw;
      const field = fields.find(({ name }) => name === column);
      const value = field && part.origins(batch.slice(at, at + 1), true).cell(0, field.cell);
      if (at > from) yield sliceOf(part, from, at);
      yield badRowOf(part, at, { code: 'VALIDATION_FAILED', reason, column, value: value ?? undefined }, []);
      from = at + 1;
    }
    if (from < batch.rows) yield sliceOf(part, from, batch.rows);
  });
}
