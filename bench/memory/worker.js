import { env } from 'cloudflare:workers';
import { connect } from 'pg-copy-wasm';
import { createGateway, createTunnel } from 'pg-copy-wasm/proxy';

const tunnel = createTunnel({ allow: [new URL(env.DATABASE_URL).host] });
const gateway = createGateway({ connect: () => connect(env.DATABASE_URL), authorize: () => ({ allowColumns: '*' }) });

export default { fetch: (request) => (new URL(request.url).pathname === '/v1' ? tunnel : gateway).fetch(request) };
