import { wrap as plain } from '../../drivers/postgres/index.js';
import { withTransfers } from '../with-transfers.js';

export const wrap = withTransfers(plain);
