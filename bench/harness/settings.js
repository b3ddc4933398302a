// What a run was asked for. These are environment variables, so that they reach each contestant's process.

export const ROUNDS = Number(process.env.ROUNDS ?? 5);
export const SCALE = Number(process.env.SCALE ?? 1);
export const ONLY_ROWS = process.env.ROWS?.split(',');
/** Report the contestant's processor time, which a busy machine disturbs less. It leaves out the server's. */
export const BY_CPU = !!process.env.BY_CPU;

export const scaled = (count) => Math.max(1, Math.round(count * SCALE));
