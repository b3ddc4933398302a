// The messages and errors for an ambiguous file.
import { type CopyError, quoted } from '../base/error.js';
import { problemError } from '../base/problem.js';
import type { Question } from '../base/question.js';

export type { Question };

const SHOWN_CHOICES = 10;

export function describeQuestion({ option, choices, example, reason }: Question, seenBytes?: number): string {
  const shown = choices.slice(0, SHOWN_CHOICES).map((choice) => JSON.stringify(choice).replaceAll('"', "'"));
  const set = `set ${option} to ${shown.join(' or ')}${choices.length > shown.length ? ', or another' : ''}`;
  const seen = seenBytes ? `the next ${seenBytes / 2 ** 20} MiB of the file` : 'the file';
  const unshown = `nothing in ${seen} shows whether ${quoted(example)} has`;
  if (reason) return `${reason}: ${set}`;
  switch (option) {
    case 'header':
      return `the first row, ${quoted(example)}, names no column, and may be a header or data: ${set}, and for a header give columns`;
    case 'delimiter':
      return `the file can be split into columns in two ways: ${set}`;
    case 'decimal':
      return `${unshown} a decimal mark or a thousands separator: ${set}`;
    case 'dateOrder':
      return `${unshown} the day or the ${choices.includes('ymd') ? 'year' : 'month'} first: ${set}`;
    case 'sheet':
      return `the workbook has several sheets with data: ${set}`;
    case 'entry':
      return `the zip archive has several data files: ${set}`;
    case 'path':
      return `the JSON document has several arrays of objects: ${set}`;
    case 'encoding':
      return `the file is not UTF-8, and as Windows-1252 it would read ${quoted(example)}: ${set}`;
    default:
      return `${quoted(example)} can be read in two ways: ${set}`;
  }
}

/** The error for a caller that takes no questions. `seenBytes` is how far the reader looked, if not to the end. */
export function ambiguous(question: Question, line?: number, column?: string, seenBytes?: number): CopyError {
  const value = column === undefined ? undefined : question.example;
  const reason = describeQuestion(question, seenBytes);
  return problemError({ code: 'AMBIGUOUS_FILE', reason, line, column, value, question });
}

/**
 * Returns the first choice. If there are several, it adds a question to `questions`, or throws if there is no such
 * list.
 */
export function onlyChoice(
  option: Question['option'],
  choices: string[],
  questions: Question[] | undefined,
): string | undefined {
  const question = { option, choices, example: choices[0] ?? '' };
  if (choices.length > 1 && !questions) throw ambiguous(question);
  if (choices.length > 1) questions?.push(question);
  return choices[0];
}
