// Turns the core's fault for a record into a problem with a message. The SQLSTATEs are those that the server would
// give.

import type { Problem } from '../../base/problem.js';
import { rowTooLarge, ZERO_BYTE } from '../../base/problem.js';
import type { RecordFault } from '../../core/reader.js';
import { type Encoding, isSingleByte, UNDECODABLE } from '../../input/encodings.js';
import { MAX_COLUMNS } from '../../schema/columns.js';
import type { Wording } from '../../schema/value-faults.js';

export interface RecordContext {
  names: readonly string[] | undefined;
  width: number | undefined;
  maxRowBytes: number;
  encoding: Encoding;
  csv: boolean;
}

function describeBadEncoding(byte: number | undefined, encoding: Encoding): Wording {
  const hint = 'If the data is in another encoding, set encoding.';
  if (byte === 0) return ['22021', ZERO_BYTE];
  if (byte === undefined) return ['22021', 'an escape gives a zero byte, or bytes that are not valid UTF-8'];
  if (byte !== UNDECODABLE || encoding.label === 'utf-8') {
    return ['22021', `the byte 0x${byte.toString(16)} is not valid in the encoding UTF-8`, hint];
  }
  return [isSingleByte(encoding) ? '22P05' : '22021', `a byte is not valid in the encoding ${encoding.label}`, hint];
}

function describeRecordFault({ fault, fields, badByte }: RecordFault, context: RecordContext): Wording {
  const bad = (reason: string, hint?: string): Wording => ['22P04', reason, hint as string];
  switch (fault) {
    case 'BAD_ENCODING':
      return describeBadEncoding(badByte, context.encoding);
    case 'TOO_FEW_FIELDS':
    case 'TOO_MANY_FIELDS': {
      const found =
        fields > MAX_COLUMNS ? `more than ${MAX_COLUMNS} fields` : `${fields} field${fields === 1 ? '' : 's'}`;
      if (context.width === undefined) return ['54011', `the row has ${found}`];
      return bad(`the row has ${found}, and should have ${context.width}`);
    }
    case 'OPEN_QUOTE':
      return bad('a quoted field never closes', 'Look for a lone quote. Inside a quoted field, a quote is doubled.');
    case 'MIXED_LINE_ENDS':
      return bad(
        'the line does not end as the first one did',
        `${context.csv ? 'Quote' : 'Escape'} a CR or LF that is data.`,
      );
    case 'BAD_END_MARKER':
      return bad('the end marker \\. is not alone on a whole line');
    case 'BAD_SIGNATURE':
      return bad('the data does not begin with a valid binary COPY header');
    case 'BAD_FIELD_LENGTH':
      return bad('a field has a negative length');
    case 'DATA_AFTER_END':
      return bad('there is data after the end marker');
    default:
      return bad('the binary data stops before its end marker');
  }
}

export function recordProblem(record: RecordFault, context: RecordContext): Problem {
  if (record.fault === 'ROW_TOO_LARGE') return rowTooLarge(context.maxRowBytes, record.line, context.csv);
  const [code, reason, hint] = describeRecordFault(record, context);
  return { code, reason, hint, line: record.line, column: context.names?.[record.column ?? -1] };
}
