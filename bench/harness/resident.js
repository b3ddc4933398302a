// A process's resident memory, as Linux counts it. Elsewhere, or once the process has ended, each figure is NaN.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';

export const HAS_PROC = existsSync('/proc/self/status');

export const bytesIn = (status, field) => 1024 * Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]);

const exists = (pid) => existsSync(`/proc/${pid}/status`);
const read = (pid, field) => bytesIn(exists(pid) ? readFileSync(`/proc/${pid}/status`, 'utf8') : '', field);

export const resident = (pid) => read(pid, 'VmRSS');
export const peakResident = (pid) => read(pid, 'VmHWM');

/** Starts the peak afresh, and returns a function that says how far it has risen since. */
export function watchPeak(pid) {
  if (exists(pid)) writeFileSync(`/proc/${pid}/clear_refs`, '5');
  const idle = resident(pid);
  return () => peakResident(pid) - idle;
}
