import { conform } from './conformance.js';

export default {
  fetch: async (request) => Response.json(await conform(await request.json()).catch((error) => error.stack)),
};
