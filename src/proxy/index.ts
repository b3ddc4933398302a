export { createGateway, type Gateway, type GatewayOptions } from './gateway/gateway.js';
export type { Access, Grant } from './gateway/grant.js';
export type { Listening } from './host/host.js';
export type { Origins } from './policy.js';
export { createTunnel, type Tunnel, type TunnelOptions } from './tunnel.js';
