// The messages for the faults that the core finds in a value. The SQLSTATEs are those that the server would give.

import { quoted } from '../base/error.js';
import type { Problem } from '../base/problem.js';
import type { Fault } from '../core/faults.js';
import type { Spelling } from '../core/spelling.js';
import { withCause } from './causes.js';
import type { Column } from './columns.js';
import { describeQuestion } from './question.js';
import { SET_ZONE, timeQuestion, ZONE_AMBIGUITIES } from './times.js';
import { MAX_ARRAY_DIMENSIONS, MAX_JSON_DEPTH, MAX_VECTOR_LENGTH } from './types.js';

export type Wording = [code: string, reason: string, hint?: string];

function describeFault(fault: Fault, type: string, value: string): Wording {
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
        "If the file's decimal mark was guessed wrong, set decimal. JSON has only the point, so there use transform.",
      ];
    case 'OTHER_CURRENCY':
      return ['22P02', `${value} is not written like the other numbers`, 'A column can have only one currency.'];
    case 'OTHER_DATE_ORDER':
      return [
        '22008',
        `${value} is not written like the other dates`,
        "If the file's date order is unknown or was guessed wrong, set dateOrder.",
      ];
    case 'OFFSET_LOST':
    case 'OPEN_DAY':
    case 'OPEN_ZONE_NAME':
      return ['22007', `${value} ${ZONE_AMBIGUITIES[fault]}: ${SET_ZONE}`];
    case 'OPEN_SEASON':
      return ['22007', `${value} ${ZONE_AMBIGUITIES[fault]}: set zone to one with no summer time, or to 'as-written'`];
    case 'WRONG_LENGTH':
      return ['22000', `${value} has the wrong number of dimensions for type ${type}`];
    case 'NOT_FINITE':
      return ['22000', `${value} holds NaN or an infinity, which type ${type} cannot`];
    default:
      return ['22P03', `the field is not the binary form of ${type}`];
  }
}

export function valueProblem(
  fault: Fault,
  column: Column,
  line: number | undefined,
  value: string | null,
  spelling?: Spelling,
): Problem {
  const question = fault === 'OPEN_CENTURY' && timeQuestion(fault, value ?? '');
  const [code, reason, hint]: Wording = question
    ? ['AMBIGUOUS_FILE', describeQuestion(question)]
    : describeFault(fault, column.type.name, value === null ? 'the value' : quoted(value));
  return {
    code,
    reason: withCause(reason, value, spelling),
    hint,
    line,
    column: column.name,
    value: value ?? undefined,
    ...(question && { question }),
  };
}
