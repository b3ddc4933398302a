// Asks the gateway's look-ups for near matches to the values in the bad rows.
import { ignore, settlesWithin } from '../base/async.js';
import { lookUpThrough } from '../upload/lookup.js';
import type { UploadSettings } from './api.js';
import type { BadRows } from './bad-rows.js';

const TIMEOUT_MS = 5000;

/** It never fails, since the import's outcome must be shown with or without suggestions. */
export async function addSuggestions(
  { gateway, table, headers }: UploadSettings,
  { columns, unknown }: BadRows,
): Promise<void> {
  if (gateway === undefined || !table) return;
  const stop = new AbortController();
  const ask = async () => {
    for (const { name: column, derived } of columns) {
      const values = derived === 'lookup' ? unknown.valuesOf(column) : [];
      if (values.length > 0)
        unknown.learn(column, await lookUpThrough(gateway, table, headers, { column, values }, stop.signal));
    }
  };
  await settlesWithin(ask().catch(ignore), TIMEOUT_MS);
  stop.abort();
}
