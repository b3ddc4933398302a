import { wrap as plain } from '../../drivers/kysely/index.js';
import { withTransfers } from '../with-transfers.js';

export const wrap = withTransfers(plain);
export { track } from '../../drivers/kysely/index.js';
