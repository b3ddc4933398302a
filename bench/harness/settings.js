// What the run was asked for. It comes by the environment, so that it reaches every process of the run.

export const DEFAULT_ROUNDS = 5;

const { rounds = DEFAULT_ROUNDS, scale = 1, cpu = false, rows } = JSON.parse(process.env.BENCH_SETTINGS ?? '{}');

export const ROUNDS = rounds;
export const ONLY_ROWS = rows;
/** Report a contestant's processor time, which a busy machine disturbs less. It leaves out the server's. */
export const BY_CPU = cpu;

export const scaled = (count) => Math.max(1, Math.round(count * scale));
