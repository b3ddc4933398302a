import { wrap as plain } from '../../drivers/drizzle/index.js';
import { withTransfers } from '../with-transfers.js';

export { importRows } from '../../drizzle/import-rows.js';

export const wrap = withTransfers(plain);
