// Words the core's faults. The core knows a code and a place; the SQLSTATEs are the server's.
import { CopyError, type CopyErrorFields, quoted } from '../base/error.js';
import type { Fault } from '../core/faults.js';
import type { RecordFault } from '../core/reader.js';
import { type Column, MAX_COLUMNS } from './columns.js';
import { type Encoding, isSingleByte, UNDECODABLE } from './encoding.js';
import { MAX_ARRAY_DIMENSIONS, MAX_JSON_DEPTH, MAX_VECTOR_LENGTH } from './types.js';

/** What is wrong with a row, and where. Cheaper than an error, where there may be millions. */
export interface Problem extends CopyErrorFields {
  reason: string;
}

export function describeProblem({ reason, line, column }: Problem): string {
  const place = [line !== undefined && `line ${line}`, column !== undefined && `column ${quoted(column)}`].filter(
    Boolean,
  );
  return place.length ? `${place.join(', ')}: ${reason}` : reason;
}

export function problemError(problem: Problem): CopyError {
  const { code, line, column, value, constraint, detail, hint, cause } = problem;
  return new CopyError(describeProblem(problem), { code, line, column, value, constraint, detail, hint, cause });
}

type Wording = [code: string, reason: string, hint?: string];

function wordValueFault(fault: Fault, type: string, value: string): Wording {
  switch (fault) {
    case 'UNSURE':
    case 'NEEDS_ZONE': {
      const limit = type.startsWith('json') ? `, or any that nests deeper than ${MAX_JSON_DEPTH} levels` : '';
      return [
        'NEEDS_SERVER',
        `only a server can read ${value} as ${type}${limit}`,
        'Write it as PostgreSQL prints it.',
      ];
    }
    case 'BAD_SYNTAX':
      return ['22P02', `invalid input syntax for type ${type}: ${value}`];
    case 'BAD_DATETIME':
      return ['22007', `invalid input syntax for type ${type}: ${value}`];
    case 'OUT_OF_RANGE':
      return ['22003', `${value} is out of range for type ${type}`];
    case 'DATETIME_RANGE':
      return ['22008', `${value} is out of range for type ${type}`];
    case 'OFFSET_RANGE':
      return ['22009', `the time zone offset of ${value} is out of range`];
    case 'TOO_LONG':
      return ['22001', `${value} is too long for type ${type}`];
    case 'NAME_TOO_LONG':
      return ['42622', `${value} is too long for type ${type}`];
    case 'BAD_HEX':
      return ['22023', `${value} is not pairs of hexadecimal digits`];
    case 'SHORT_BINARY':
      return ['08P01', `the field is too short for the binary form of ${type}`];
    case 'WRONG_ELEMENT_TYPE':
      return ['42804', `the binary array is not of type ${type}`];
    case 'BAD_BOUNDS':
      return ['2202E', `an upper bound is less than its lower bound in ${value}`];
    case 'OVER_LIMIT': {
      const dimensions = type.endsWith('[]')
        ? MAX_ARRAY_DIMENSIONS
        : /^(vector|halfvec)/.test(type) && MAX_VECTOR_LENGTH;
      const deep = dimensions ? `has more than ${dimensions} dimensions, or ` : '';
      return ['54000', `${value} ${deep}is too large for type ${type}`];
    }
    case 'ZERO_ESCAPE':
      return ['22P05', `\\u0000 cannot be stored in ${type}`];
    case 'BAD_ENCODING':
      return ['22021', 'the text is not valid UTF-8, or holds a zero byte'];
    case 'OTHER_DECIMAL_MARK':
      return [
        '22P02',
        `${value} is not written like the other numbers`,
        "If the file's decimal mark was guessed wrong, set decimal.",
      ];
    case 'OTHER_DATE_ORDER':
      return [
        '22008',
        `${value} is not written like the other dates`,
        "If the file's date order is unknown or was guessed wrong, set dateOrder.",
      ];
    case 'WRONG_LENGTH':
      return ['22000', `${value} has the wrong number of dimensions for type ${type}`];
    case 'NOT_FINITE':
      return ['22000', `${value} holds NaN or an infinity, which type ${type} cannot`];
    default:
      return ['22P03', `the field is not the binary form of ${type}`];
  }
}

export function valueProblem(fault: Fault, column: Column, line: number, value: string | null): Problem {
  const [code, reason, hint] = wordValueFault(fault, column.type.name, value === null ? 'the value' : quoted(value));
  return { code, reason, hint, line, column: column.name, value: value ?? undefined };
}

export interface RecordContext {
  names: readonly string[] | undefined;
  width: number | undefined;
  maxRowBytes: number;
  encoding: Encoding;
  csv: boolean;
}

export function rowTooLarge(maxRowBytes: number, line?: number, csv = false): Problem {
  const hint = `${csv ? 'Look for a quote that never closes, or raise' : 'Raise'} maxRowBytes.`;
  return { code: '54000', reason: `the row is longer than maxRowBytes, which is ${maxRowBytes}`, hint, line };
}

export const ZERO_BYTE = 'a zero byte cannot be stored in text';

function wordBadEncoding(byte: number | undefined, encoding: Encoding): Wording {
  const hint = 'If the data is in another encoding, set encoding.';
  if (byte === 0) return ['22021', ZERO_BYTE];
  if (byte === undefined) return ['22021', 'an escape gives a zero byte, or bytes that are not valid UTF-8'];
  if (byte !== UNDECODABLE || encoding.label === 'utf-8') {
    return ['22021', `the byte 0x${byte.toString(16)} is not valid in the encoding UTF-8`, hint];
  }
  return [isSingleByte(encoding) ? '22P05' : '22021', `a byte is not valid in the encoding ${encoding.label}`, hint];
}

function wordRecordFault({ fault, fields, badByte }: RecordFault, context: RecordContext): Wording {
  const bad = (reason: string, hint?: string): Wording => ['22P04', reason, hint as string];
  switch (fault) {
    case 'BAD_ENCODING':
      return wordBadEncoding(badByte, context.encoding);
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
  const [code, reason, hint] = wordRecordFault(record, context);
  return { code, reason, hint, line: record.line, column: context.names?.[record.column ?? -1] };
}
