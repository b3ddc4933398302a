import { from, wrap as plain, to } from '../../drivers/pg/index.js';
import { readying } from '../readying.js';

export const wrap = readying(plain);
export { from, to };
export default { from, to, wrap };
