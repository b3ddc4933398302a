import { wrap as plain } from '../../drivers/drizzle/index.js';
import { readying } from '../readying.js';

export const wrap = readying(plain);
