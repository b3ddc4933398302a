import { wrap as plain } from '../../drivers/kysely/index.js';
import { readying } from '../readying.js';

export const wrap = readying(plain);
export { track } from '../../drivers/kysely/index.js';
