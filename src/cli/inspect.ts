import { type Inspection, inspect } from '../codec/inspect.js';
import { ambiguous } from '../schema/question.js';
import { openInput, openOutput } from './files.js';
import * as flag from './flags.js';
import { printable, sayWarning, withFlagNames } from './messages.js';

const FLAGS = {
  ...flag.READING_FLAGS,
  format: flag.TEXT,
  'no-header': flag.SWITCH,
  flatten: flag.SWITCH,
  json: flag.SWITCH,
} as const;

const SHOWN_VALUES = 3;
const SHOWN_CHARACTERS = 24;

function describe({ dialect, columns, preview, questions }: Inspection): string {
  const settings = Object.entries(dialect).map(([name, value]) => `${name} ${JSON.stringify(value)}`);
  const shown = (cell: string | null | undefined) =>
    typeof cell === 'string'
      ? JSON.stringify(cell.length > SHOWN_CHARACTERS ? `${cell.slice(0, SHOWN_CHARACTERS)}…` : cell)
      : 'NULL';
  const widest = (key: 'name' | 'type') => Math.max(0, ...columns.map((column) => column[key].length));
  const table = columns.map(({ name, type }, index) => {
    const values = preview.slice(0, SHOWN_VALUES).map((row) => shown(row[index]));
    return `${name.replaceAll('\n', ' ').padEnd(widest('name'))}  ${type.padEnd(widest('type'))}  ${values.join(', ')}`;
  });
  const open = questions.map((question) => `Open question: ${withFlagNames(ambiguous(question).message)}`);
  return printable(`${[settings.join(', '), '', ...table, ...(open.length ? ['', ...open] : [])].join('\n')}\n`);
}

export async function inspectCommand(args: string[], signal: AbortSignal): Promise<number> {
  const { flags, positionals } = flag.parseFlags(args, FLAGS, ['FILE']);
  const dialect = flag.readingDialect(flags, flag.choice('format', flags.format, flag.FORMATS), flags['no-header']);
  const maxRowBytes = flag.count('max-row-bytes', flags['max-row-bytes']);
  const inspection = await inspect((await openInput(positionals[0] as string, signal)).source, {
    dialect,
    flatten: flags.flatten,
    zone: flags.zone,
    maxRowBytes,
    signal,
  });
  await (await openOutput(undefined, signal)).write(
    flags.json ? `${JSON.stringify(inspection)}\n` : describe(inspection),
  );
  if (!flags.json) for (const warning of inspection.warnings) sayWarning(warning);
  return 0;
}
