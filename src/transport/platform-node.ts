// For Node, and for Deno and Bun, which have its modules. They load on first use, so that a program that only parses does not wait for them.
import { userInfo } from 'node:os';
import type { Platform } from './transport.js';

interface DenoGlobal {
  permissions: { querySync(wanted: Record<string, string>): { state: string } };
}

const deno = (globalThis as { Deno?: DenoGlobal }).Deno;

/** What libpq only tries, Deno would prompt for. Without the permission, it counts as absent. */
const permitted = (wanted: Record<string, string>) => !deno || deno.permissions.querySync(wanted).state === 'granted';

export const platform: Platform = {
  variable: (name) => (permitted({ name: 'env', variable: name }) && process.env[name]) || undefined,

  userName() {
    try {
      return permitted({ name: 'sys' }) ? userInfo().username : undefined;
    } catch {
      return undefined;
    }
  },

  async readFile(path, secret) {
    const [{ readFile, stat }, { homedir }] = await Promise.all([import('node:fs/promises'), import('node:os')]);
    const optional = path.startsWith('~/');
    if (optional && !(permitted({ name: 'read' }) && permitted({ name: 'sys' }))) return undefined;
    try {
      const full = optional ? homedir() + path.slice(1) : path;
      // As libpq does, pass over a password file that others can read.
      if (secret && process.platform !== 'win32' && (await stat(full)).mode & 0o077) return undefined;
      return await readFile(full);
    } catch (error) {
      if (optional || (error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      throw error;
    }
  },

  openSocket: async (...request) => (await import('./node-socket.js')).openSocket(...request),

  async openWebSocket(url, tls, signal, options) {
    // Under Bun, `ws` is a stand-in that cannot pause. Under Deno, it needs more permissions.
    if (deno || process.versions.bun) return (await import('./standard-websocket.js')).openWebSocket(url, tls, signal);
    return (await import('./node-websocket.js')).openWebSocket(url, tls, signal, options);
  },

  md5: async (bytes) => (await import('node:crypto')).createHash('md5').update(bytes).digest(),

  async temporaryFile() {
    const allowed = ['env', 'read', 'write'].every((name) => permitted({ name }));
    return allowed ? (await import('./node-temporary-file.js')).openTemporaryFile() : undefined;
  },
};
