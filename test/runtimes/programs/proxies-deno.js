import { createProxies } from './proxies.js';

const find = createProxies(JSON.parse(Deno.args[0]));
const onListen = ({ port }) => console.log(`http://127.0.0.1:${port}`);
Deno.serve({ hostname: '127.0.0.1', port: 0, onListen }, (request) => find(request.url).fetch(request));
