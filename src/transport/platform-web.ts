import { md5 } from '@noble/hashes/legacy.js';
import { CopyError } from '../base/error.js';
import type { Platform } from './transport.js';
import { openWebSocket } from './web-websocket.js';

function unsupported(message: string): never {
  throw new CopyError(message, { code: 'UNSUPPORTED_RUNTIME' });
}

export const platform: Platform = {
  variable: () => undefined,
  userName: () => undefined,
  readFile: async () => undefined,
  openSocket: async () => unsupported('this runtime has no TCP sockets, so connect needs a proxy'),
  async openWebSocket(url, tls, signal) {
    if (tls) unsupported("this runtime's WebSocket takes no tls settings");
    return openWebSocket(url, signal);
  },
  // Web Crypto has no MD5.
  md5: async (bytes) => md5(bytes),
};
