import { wrap as plain } from '../../drivers/pglite/index.js';
import { readying } from '../readying.js';

export const wrap = readying(plain);
