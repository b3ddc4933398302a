// Prints pgcopy's messages to standard error, with the library's option names replaced by flags.
import { CopyError, messageOf } from '../base/error.js';
import type { Warning } from '../base/warnings.js';

const OPTIONS =
  'sheet|entry|path|dateOrder|firstYear|zone|skipFooter|skipLines|types|quote|escape|decimal|encoding|delimiter|maxRowBytes|maxRejects|syncSequences|forceNull|forceNotNull|forceQuote|fireTriggers';
export const flagFor = (option: string): string =>
  `--${option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

/** The library's messages name options. Text in double quotes is the user's own, and stays. */
export function withFlagNames(message: string): string {
  const reworded = message
    .replace(
      /Map it in columns, or leave it out with columns: \{ (".*"): null \}/,
      'Map it with --map $1=COLUMN, or leave it out with --map $1=',
    )
    .replace(
      'set header to true or false, and for a header give columns',
      'give --header with --columns or --map, or give --no-header',
    );
  return reworded.replace(/"(?:[^"\\]|\\.)*"|[^"]+/g, (part) =>
    part.startsWith('"')
      ? part
      : part
          .replace(
            new RegExp(`(?<=\\b(?:[Ss]et|[Rr]aise|than) )(${OPTIONS})\\b|^encoding(?= takes)|\\bsyncSequences\\b`, 'g'),
            flagFor,
          )
          .replace(/set format to '(\w+)'/, 'give --format $1')
          .replace(/Set format to '(\w+)'/, 'Give --format $1')
          .replace('set header to true', 'give --header')
          .replace('set header to false', 'give --no-header')
          .replace(/give (\w+) in settings/, 'give --setting $1=VALUE')
          .replace(/give (\w+) in sourceSettings/, 'give --from-setting $1=VALUE')
          .replace('in sourceSettings', 'with --from-setting')
          .replaceAll('onConflict.keys', '--key')
          .replace(/\bonConflict\.(index|update|keep|ifNewer|match|skipUnchanged)\b/g, (_, name) => flagFor(name))
          .replaceAll('deleteMissing.max', '--delete-max')
          .replaceAll('deleteMissing.where', '--delete-where')
          .replace(/\b([Ss])et allowEmpty/, (_, initial) => `${initial === 'S' ? 'Give' : 'give'} --allow-empty`)
          .replace(/\b(deleteMissing|allowEmpty|commitEvery)\b/g, flagFor)
          .replace(/wire: '(\w+)'/, '--wire $1')
          .replace(/(?<=Give |in |by |where |and )columns(?= as a list|\.| alone| has| lists)/g, '--columns')
          .replace('needs types', 'needs --types'),
  );
}

/** Escapes control characters, so that a file's text cannot control the terminal. */
export const printable = (text: string): string =>
  text.replace(/[\0-\t\v-\x1f\x7f-\x9f]/g, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`);

export function say(message: string): void {
  process.stderr.write(`${process.stderr.isTTY ? '\r\x1b[K' : ''}${printable(message)}\n`);
}

export function sayWarning({ message, line, count }: Warning): void {
  const where = [
    count > 1 && `${count} times`,
    line !== undefined && `${count > 1 ? 'first on ' : ''}line ${line}`,
  ].filter(Boolean);
  say(`warning: ${withFlagNames(message)}${where.length ? ` (${where.join(', ')})` : ''}`);
}

/** `formatFlag` is the command's flag for the format of its input. */
export function sayError(error: unknown, formatFlag = '--format'): void {
  if (!(error instanceof CopyError)) {
    say(`pgcopy: ${messageOf(error)}`);
    return;
  }
  say(`pgcopy: ${withFlagNames(error.message)} [${error.code}]`);
  if (error.detail) say(`detail: ${error.detail}`);
  if (error.hint) say(`hint: ${withFlagNames(error.hint).replace(/(?<=[Gg]ive )--format/, formatFlag)}`);
}

/** With commas. `toLocaleString` would first load its locale, which is a tenth of a small import's time. */
export const grouped = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ',');

export const plural = (count: number, noun: string): string => `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
