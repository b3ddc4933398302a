// Whom a proxy serves, and what the tunnel may reach. Both are closed by default.
import { invalidOption, quoted } from '../base/error.js';

/** Origins such as `'https://app.example.org'`, or `'*'` for any. */
export type Origins = readonly string[] | '*';

export interface Refusal {
  status: number;
  reason: string;
}

export interface Target {
  host: string;
  port: number;
}

/** A request with no `Origin` is not from a page, and passes. */
export function originChecker(origins: Origins = []): (origin: string | null | undefined) => boolean {
  if (origins === '*') return () => true;
  // Unchecked, one string would match each of its substrings.
  if (!Array.isArray(origins)) throw invalidOption("origins must be a list of origins, or '*'");
  const allowed = new Set(
    origins.map((origin) => {
      const parts = /^([a-z][a-z\d+.-]*:\/\/[^/*?#]+)\/?$/i.exec(origin);
      if (!parts) throw invalidOption(`${quoted(String(origin))} is not an origin, such as 'https://app.example.org'`);
      return /^https?:/i.test(origin) ? new URL(origin).origin : parts[1];
    }),
  );
  return (origin) => origin === null || origin === undefined || allowed.has(origin);
}

/** The address is compared as it is written, before DNS could make it mean anything else. */
export function targetChecker(allow: readonly string[]): (address: string | null) => Target | Refusal {
  if (!Array.isArray(allow)) throw invalidOption("allow must list the tunnel's targets, each as 'host:port'");
  const targets = new Map(
    allow.map((address) => {
      const [, bracketed, plain, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(address) ?? [];
      if (!Number(port) || Number(port) > 65535)
        throw invalidOption(`${quoted(String(address))} in allow is not 'host:port'`);
      return [address, { host: (bracketed ?? plain) as string, port: Number(port) }];
    }),
  );
  return (address) => {
    if (address === null) return { status: 400, reason: 'the URL needs address=host:port' };
    return targets.get(address) ?? { status: 403, reason: "the target is not in the tunnel's allow list" };
  };
}
