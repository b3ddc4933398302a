import { wrap as plain } from '../../drivers/postgres/index.js';
import { readying } from '../readying.js';

export const wrap = readying(plain);
