import { env } from 'cloudflare:workers';
import { createProxies } from './proxies.js';

const find = createProxies(env.SETUP);

export default { fetch: (request) => find(request.url).fetch(request) };
