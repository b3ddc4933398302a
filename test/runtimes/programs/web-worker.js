import { conform } from './conformance.js';

addEventListener('message', async ({ data }) => postMessage(await conform(data).catch((error) => error.stack)));
