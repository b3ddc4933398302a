import { from } from './copy-from.js';
import { to } from './copy-to.js';
import { wrap } from './wrap.js';

export type { CopyStreamQuery } from './copy-from.js';
export type { CopyToStreamQuery } from './copy-to.js';
export type { NodePostgresClient } from './wrap.js';
export { from, to, wrap };

// pg-copy-streams is CommonJS, so its users may import it whole.
export default { from, to, wrap };
