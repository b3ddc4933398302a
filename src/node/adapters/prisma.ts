import { wrap as plain } from '../../drivers/prisma/index.js';
import { readying } from '../readying.js';

export const wrap = readying(plain);
export { track } from '../../drivers/prisma/index.js';
