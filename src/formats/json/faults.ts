// Turns the core's fault for a line of NDJSON into a problem with a message.
import { decodeText } from '../../base/bytes.js';
import { quoted } from '../../base/error.js';
import type { Problem } from '../../base/problem.js';
import type { RecordFault } from '../../core/reader.js';
import type { Encoding } from '../../input/encodings.js';
import { MAX_COLUMNS } from '../../schema/columns.js';
import { MAX_JSON_DEPTH } from '../../schema/types.js';
import { recordProblem } from '../copy/faults.js';

const SHOWN_BYTES = 24;

function syntaxProblem({ raw, offset, fields: stop }: RecordFault): Problem {
  const at = stop - offset;
  if (at >= raw.length) {
    const hint = 'Each object must be whole on one line. The file may have been cut off.';
    return { code: '22P02', reason: 'the line is not valid JSON: it ends too soon', hint };
  }
  const rest = quoted(decodeText(raw.subarray(at, at + SHOWN_BYTES)));
  return { code: '22P02', reason: `the line is not valid JSON from byte ${at + 1}, at ${rest}` };
}

function jsonProblem(record: RecordFault): Problem | undefined {
  switch (record.fault) {
    case 'BAD_SYNTAX':
      return syntaxProblem(record);
    case 'NOT_AN_OBJECT':
      return { code: '22023', reason: 'the line is JSON, but not an object' };
    case 'ZERO_ESCAPE':
      return { code: '22P05', reason: '\\u0000 cannot be stored in text' };
    case 'UNSURE':
      return { code: '54001', reason: `the line nests deeper than the limit of ${MAX_JSON_DEPTH} levels` };
    case 'TOO_MANY_FIELDS':
      return { code: '54011', reason: `the line has more than ${MAX_COLUMNS} keys` };
    case 'NULL_ELEMENT':
      return { code: 'INVALID_VALUE', reason: 'an array cannot hold null while array_nulls is off' };
    default:
      return undefined;
  }
}

export function ndjsonProblem(record: RecordFault, maxRowBytes: number, encoding: Encoding): Problem {
  const context = { names: undefined, width: undefined, maxRowBytes, encoding, csv: false };
  return { ...(jsonProblem(record) ?? recordProblem(record, context)), line: record.line };
}
