import { wrap as plain } from '../../drivers/prisma/index.js';
import { withTransfers } from '../with-transfers.js';

export const wrap = withTransfers(plain);
export { track } from '../../drivers/prisma/index.js';
