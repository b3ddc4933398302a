// Reads a file under COPY's rules, in the text, CSV or binary format. Nothing is detected, dropped or rewritten.

import { decodeText } from '../../base/bytes.js';
import { Batch } from '../../core/batch.js';
import { findEncoding, transcoded } from '../../input/encodings.js';
import { skipLines, withoutFooter } from '../../input/lines.js';
import { Lookahead } from '../../input/lookahead.js';
import type { ColumnStats } from '../../schema/column-stats.js';
import { listColumns } from '../../schema/columns.js';
import { asWritten, guessTypes } from '../../schema/type-guess.js';
import { JoinedRows } from '../csv/joined-rows.js';
import { followsCopyRules } from '../file-dialect.js';
import type { Format, Hints, OpenFile } from '../format.js';
import { fileOrigins } from '../origins.js';
import type { BadRow, Part, Schema } from '../table.js';
import { fieldsOf } from '../table.js';
import { type Dialect, type FullDialect, resolveDialect } from './dialect.js';
import { Output } from './output.js';
import { cellOfRecord, RecordReader } from './records.js';

function headerOf({ owner }: Hints, dialect: FullDialect, names: readonly string[]): string {
  if (!dialect.header || names.length === 0) return '';
  const columns = listColumns({ names, types: undefined }, names.length);
  return decodeText(new Output(owner, { dialect, columns, named: true }).opening());
}

async function open(bytes: Lookahead, hints: Hints): Promise<OpenFile> {
  const { owner, given, matcher, maxRowBytes } = hints;
  const dialect = resolveDialect({ ...given, format: given.format ?? 'csv' } as Dialect, 'read');
  const binary = dialect.format === 'binary';
  const encoding = findEncoding(binary ? undefined : dialect.encoding, dialect.rules === 'copy');
  const input = binary ? bytes : withoutFooter(new Lookahead(transcoded(bytes, encoding)), given.skipFooter);
  const firstLine = 1 + (binary ? 0 : (given.skipLines ?? 0));
  await skipLines(input, firstLine - 1);

  const listed = matcher.knownNames?.(dialect.header);
  const known = { names: listed, types: undefined, width: listed?.length ?? matcher.knownWidth };
  const records = new RecordReader(owner, { dialect, known, maxRowBytes, firstLine, decodedFrom: () => encoding });
  // The header, or else the first row, shows the columns.
  let first: Batch | BadRow | null | undefined = records.columns ? undefined : await records.pull(input);
  const names = records.columns?.map(({ name }) => name) ?? [];
  const match =
    names.length > 0 ? matcher.byHeader({ names, named: !listed && records.named, line: firstLine }) : undefined;
  if (match?.errors[0]) throw match.errors[0];
  const schema: Schema = { fields: fieldsOf(match?.destinations ?? []), binary };
  const layout = { delimiter: dialect.delimiter, quote: dialect.quote, destinations: match?.destinations ?? [] };
  const joined = dialect.format === 'csv' && hints.stopsAtJoinedRows ? new JoinedRows(layout, hints, true) : undefined;

  const cellIn = (text: string, cell: number) => cellOfRecord(text, { ...dialect, maxRowBytes }, cell);
  const origins: Part['origins'] = (batch, withText) => fileOrigins(batch, withText && !binary && cellIn);
  return {
    names,
    schema: match && schema,
    dialect: { ...given, format: dialect.format },
    retryDialect: {},
    get header() {
      return headerOf(hints, dialect, names);
    },
    async next() {
      const next = first === undefined ? await records.pull(input) : first;
      first = undefined;
      if (next instanceof Batch) joined?.rowsBefore(next);
      return next instanceof Batch ? { batch: next, schema, origins } : next;
    },
    chooseTypes: (_, columnStats) =>
      guessTypes(columnStats, given).map((guess, at) => asWritten(guess, columnStats[at] as ColumnStats)),
    finish() {},
  };
}

export const copyFormat: Format = { recognises: (_, given) => followsCopyRules(given), open };
