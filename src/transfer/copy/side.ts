import type { Lease } from '../../drivers/lease.js';
import type { TransferOptions } from '../options.js';

/** One of a copy's two connections, inside its transaction. */
export interface Side {
  /** Waits no longer than the copy lasts. */
  rows(sql: string, parameters?: readonly string[]): Promise<(string | null)[][]>;
  /** Changes settings until the copy ends. */
  set(settings: Record<string, string>): Promise<void>;
  /** Whether the caller gave this setting for this side. */
  chose(setting: string): boolean;
}

export function sideOf(lease: Lease, set: Side['set'], given: TransferOptions['settings']): Side {
  return {
    async rows(sql, parameters) {
      lease.signal.throwIfAborted();
      return (await lease.wait(lease.driver.query(sql, parameters))).rows;
    },
    set: (settings) => lease.wait(set(settings)),
    chose: (setting) => Object.keys(given ?? {}).some((name) => name.toLowerCase() === setting.toLowerCase()),
  };
}
