interface DenoGlobal {
  permissions: { querySync(wanted: Record<string, string>): { state: string } };
}

export const deno = (globalThis as { Deno?: DenoGlobal }).Deno;

/** Whether Deno has already granted a permission, which it would otherwise prompt for. True in other runtimes. */
export const permitted = (wanted: Record<string, string>): boolean =>
  !deno || deno.permissions.querySync(wanted).state === 'granted';
