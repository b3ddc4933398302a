import { from, wrap as plain, to } from '../../drivers/pg/index.js';
import { withTransfers } from '../with-transfers.js';

export const wrap = withTransfers(plain);
export { from, to };
export default { from, to, wrap };
