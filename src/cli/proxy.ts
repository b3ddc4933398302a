import { onAbort } from '../base/async.js';
import { createTunnel } from '../proxy/tunnel.js';
import * as flag from './flags.js';
import { say } from './messages.js';

const FLAGS = { allow: flag.LIST, origin: flag.LIST, port: flag.TEXT, host: flag.TEXT } as const;

const DEFAULT_PORT = 6544;

export async function proxyCommand(args: string[], signal: AbortSignal): Promise<number> {
  const { flags } = flag.parseFlags(args, FLAGS, []);
  const allow = flag.list(flags.allow);
  const origins = flag.list(flags.origin);
  if (!allow) throw new flag.UsageError('--allow HOST:PORT is missing');
  const tunnel = createTunnel({ allow, origins: origins?.includes('*') ? '*' : origins });
  const { url, close } = await tunnel.listen(flag.count('port', flags.port) ?? DEFAULT_PORT, flags.host);
  say(`Listening on ${url} for ${allow.join(', ')}`);
  await new Promise((resolve) => onAbort(signal, resolve));
  await close();
  return 0;
}
