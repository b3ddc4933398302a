import { sharedByCopies } from '../base/shared.js';

export type Main = typeof import('../index.js');

/** The whole main entry, once something has loaded it. Copies of the package run their transfers on the same one. */
export const whole = sharedByCopies<{ main?: Main }>('whole', {});
