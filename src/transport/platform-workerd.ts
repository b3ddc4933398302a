import { platform as web } from './platform-web.js';
import type { Platform } from './transport.js';
import { openSocket, readingPacer } from './workerd-socket.js';

export const platform: Platform = { ...web, openSocket, readingPacer };
