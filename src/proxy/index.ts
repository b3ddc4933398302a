export type { Origins } from './policy.js';
export { createTunnel, type Listening, type Tunnel, type TunnelOptions } from './tunnel.js';
