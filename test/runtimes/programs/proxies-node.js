import { createServer } from 'node:http';
import { createProxies } from './proxies.js';

const find = createProxies(JSON.parse(process.argv[2]));
const server = createServer((request, response) => find(request.url).handleRequest(request, response))
  .on('upgrade', (request, socket, head) => find(request.url).handleUpgrade(request, socket, head))
  .listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
