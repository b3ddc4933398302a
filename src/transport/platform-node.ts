// For Node, and for Deno and Bun, which have its modules.
import { homedir, userInfo } from 'node:os';
import { deno, permitted } from '../base/deno.js';
import { lookUp, openSocket } from './node-socket.js';
import type { Platform } from './transport.js';

/** On Windows, libpq keeps all its files in %APPDATA%\postgresql, where the password file has another name. */
function placesOf(path: string): string[] {
  const appData = process.platform === 'win32' ? platform.variable('APPDATA') : undefined;
  const name = path === '~/.pgpass' ? 'pgpass.conf' : path.slice(path.lastIndexOf('/') + 1);
  const places = appData ? [`${appData}/postgresql/${name}`] : [];
  try {
    return [...places, homedir() + path.slice(1)];
  } catch {
    // A container's user may have no home.
    return places;
  }
}

async function readIfThere(path: string, secret: boolean | undefined): Promise<Uint8Array | undefined> {
  const { readFile, stat } = await import('node:fs/promises');
  try {
    // As libpq does, pass over a password file that others can read.
    if (secret && process.platform !== 'win32' && (await stat(path)).mode & 0o077) return undefined;
    return await readFile(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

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
    if (!path.startsWith('~/')) return readIfThere(path, secret);
    if (!(permitted({ name: 'read' }) && permitted({ name: 'sys' }))) return undefined;
    for (const place of placesOf(path)) {
      const bytes = await readIfThere(place, secret).catch(() => undefined);
      if (bytes) return bytes;
    }
    return undefined;
  },

  // Deno may have been allowed a name, and not its addresses.
  lookUp: async (host) => (permitted({ name: 'net' }) ? lookUp(host) : undefined),

  openSocket,

  async openWebSocket(url, tls, signal, options) {
    // Under Bun, `ws` is a stand-in that cannot pause. Under Deno, it needs more permissions.
    if (deno || process.versions.bun) return (await import('./standard-websocket.js')).openWebSocket(url, tls, signal);
    return (await import('./node-websocket.js')).openWebSocket(url, tls, signal, options);
  },

  md5: async (bytes) => (await import('node:crypto')).createHash('md5').update(bytes).digest(),
};
