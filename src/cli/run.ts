import { CopyError } from '../base/error.js';
import { OutputClosed } from './files.js';
import { UsageError } from './flags.js';
import { HELP, OVERVIEW } from './help.js';
import { importCommand } from './import.js';
import { say, sayError, withFlagNames } from './messages.js';

/** The build defines it. */
declare const VERSION: string;

type Command = (args: string[], signal: AbortSignal) => Promise<number>;

const COMMANDS = new Map<string, () => Promise<Command>>([
  ['import', async () => importCommand],
  ['export', async () => (await import('./export.js')).exportCommand],
  ['copy', async () => (await import('./copy.js')).copyCommand],
  ['convert', async () => (await import('./convert.js')).convertCommand],
  ['inspect', async () => (await import('./inspect.js')).inspectCommand],
  ['proxy', async () => (await import('./proxy.js')).proxyCommand],
]);

/** A shell's statuses for a program that these ended. */
const SIGNAL_STATUS = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };

/** The first signal stops the work and lets it clean up. A second ends the process. */
function stopOnSignal(): AbortSignal {
  const stop = new AbortController();
  for (const name of Object.keys(SIGNAL_STATUS)) process.once(name, () => stop.abort(name));
  return stop.signal;
}

function stoppedMessage(command: string, args: string[]): string {
  if (command !== 'import' && command !== 'copy') return 'Stopped.';
  return args.some((arg) => /^--ledger(=|$)/.test(arg))
    ? 'Stopped. What the ledger has recorded stays stored. Run the command again to go on.'
    : 'Stopped. Nothing was stored.';
}

function print(text: string): number {
  process.stdout.write(`${text}\n`);
  return 0;
}

/** Runs the command that the arguments name, and gives the exit status. */
export async function run([name = '', ...args]: string[]): Promise<number> {
  const isHelp = (arg: string) => arg === '--help' || arg === '-h';
  const load = COMMANDS.get(name);
  if (isHelp(name) || name === 'help')
    return print((COMMANDS.has(args[0] ?? '') && HELP[args[0] as string]) || OVERVIEW);
  if (name === '--version') return print(VERSION);
  if (load && args.some(isHelp)) return print(HELP[name] as string);

  const signal = stopOnSignal();
  try {
    if (!load) throw new UsageError(name ? `there is no command '${name}'` : 'a command is missing');
    return await (await load())(args, signal);
  } catch (error) {
    if (error instanceof OutputClosed) return 0;
    if (signal.aborted && error === signal.reason) {
      say(stoppedMessage(name, args));
      // A read from a silent named pipe cannot be cancelled, and would keep the process waiting.
      setTimeout(() => process.kill(process.pid, signal.reason), 500).unref();
      return SIGNAL_STATUS[signal.reason as keyof typeof SIGNAL_STATUS];
    }
    if (error instanceof UsageError || (error instanceof CopyError && error.code === 'INVALID_OPTION')) {
      say(`pgcopy: ${withFlagNames(error.message)}\nSee: pgcopy ${load ? `${name} ` : ''}--help`);
      return 2;
    }
    sayError(error, name === 'convert' ? '--from' : '--format');
    return 1;
  }
}
