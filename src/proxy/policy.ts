// Checks the options that the tunnel and the gateway have for access and limits. By default, no other origin and no
// target is allowed.
import { checkCount, invalidOption, quoted } from '../base/error.js';

/** Origins such as `'https://app.example.org'`, or `'*'` for any. */
export type Origins = readonly string[] | '*';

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
      if (!parts || !URL.canParse(origin))
        throw invalidOption(`${quoted(String(origin))} is not an origin, such as 'https://app.example.org'`);
      return /^https?:/i.test(origin) ? new URL(origin).origin : parts[1];
    }),
  );
  return (origin) => origin === null || origin === undefined || allowed.has(origin);
}

/** The address is compared as it is written, before DNS could make it mean anything else. */
export function targetChecker(allow: readonly string[]): (address: string) => Target | undefined {
  if (!Array.isArray(allow)) throw invalidOption("allow must list the tunnel's targets, each as 'host:port'");
  const targets = new Map(
    allow.map((address) => {
      const [, bracketed, plain, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(address) ?? [];
      if (!Number(port) || Number(port) > 65535)
        throw invalidOption(`${quoted(String(address))} in allow is not 'host:port'`);
      return [address, { host: (bracketed ?? plain) as string, port: Number(port) }];
    }),
  );
  return (address) => targets.get(address);
}

/** The given limits, checked, with defaults for the rest. `Infinity` lifts one. */
export function limitsOf<Name extends string>(
  given: Partial<Record<NoInfer<Name>, number | undefined>>,
  defaults: Record<Name, number>,
): Record<Name, number> {
  const limits = { ...defaults };
  for (const name of Object.keys(defaults) as Name[]) {
    checkCount(name, given[name], 1);
    limits[name] = given[name] ?? defaults[name];
  }
  return limits;
}

export type FailureListener = (error: unknown, request: Request) => void;

/** Callers are not told the cause of a proxy's own failures, so it goes to `onFailure`, or to the console. */
export function failureReporter(listener: FailureListener = (error) => console.error(error)): FailureListener {
  return (error, request) => void (async () => listener(error, request))().catch(console.error);
}
