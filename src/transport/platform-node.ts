// Node's modules load on first use, so that a program that only parses does not wait for them.
import { userInfo } from 'node:os';
import type { Platform } from './transport.js';

export const platform: Platform = {
  variable: (name) => process.env[name] || undefined,

  userName() {
    try {
      return userInfo().username;
    } catch {
      return undefined;
    }
  },

  async readFile(path, secret) {
    const [{ readFile, stat }, { homedir }] = await Promise.all([import('node:fs/promises'), import('node:os')]);
    const optional = path.startsWith('~/');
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

  openSocket: async (address, signal) => (await import('./node-socket.js')).openSocket(address, signal),

  openWebSocket: async (url, tls, signal) => (await import('./node-websocket.js')).openWebSocket(url, tls, signal),

  md5: async (bytes) => (await import('node:crypto')).createHash('md5').update(bytes).digest(),
};
