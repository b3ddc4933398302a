export type Main = typeof import('../index.js');

/** The whole main entry, once something has loaded it. */
export const whole: { main?: Main } = {};
