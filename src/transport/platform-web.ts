import { CopyError } from '../base/error.js';
import { openWebSocket } from './standard-websocket.js';
import type { Platform } from './transport.js';

export const platform: Platform = {
  variable: () => undefined,
  userName: () => undefined,
  readFile: async () => undefined,
  async openSocket() {
    throw new CopyError('this runtime has no TCP sockets, so connect needs a proxy', { code: 'UNSUPPORTED_RUNTIME' });
  },
  openWebSocket,
  // Web Crypto has no MD5.
  md5: async (bytes) => (await import('./md5.js')).md5(bytes),
};
