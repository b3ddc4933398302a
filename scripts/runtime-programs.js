// The other runtimes, and other people's clients, that the tests and benchmarks run. They are large,
// so they are fetched into the cache when first needed, and are no dependency of the project.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { cached, findOnPath, npm } from './tools.js';

const PACKAGES = [
  'deno@2.9.6',
  'bun@1.5.0',
  // The last that run on Node 20.
  'wrangler@4.86.0',
  'miniflare@4.20260426.0',
  'playwright-core@1.66.1',
  'axe-core@4.14.1',
  'vite@8.4.5',
  '@neondatabase/serverless@1.2.2',
];

/** Returns the node_modules that has them. */
export function cachedPackages(name, packages) {
  const versioned = `${name}-${createHash('sha256').update(packages.join()).digest('hex').slice(0, 8)}`;
  const folder = cached(versioned, (into) => npm(['install', '--prefix', into, '--ignore-scripts', ...packages]));
  return join(folder, 'node_modules');
}

/** Each program's path, or `undefined`, and `modules`, the folder to resolve the packages from. */
export function runtimePrograms() {
  const modules = cachedPackages('runtimes', PACKAGES);
  // Each maker has a package for each platform, and npm has picked this one's.
  const inScope = (scope, program) =>
    (existsSync(join(modules, scope)) ? readdirSync(join(modules, scope)) : [])
      .map((platform) => join(modules, scope, platform, program + (process.platform === 'win32' ? '.exe' : '')))
      .find(existsSync);
  return {
    modules,
    deno: inScope('@deno', 'deno'),
    bun: inScope('@oven', 'bin/bun'),
    wrangler: join(modules, 'wrangler/bin/wrangler.js'),
    chromium: process.env.CHROMIUM ?? ['chromium', 'chromium-browser', 'google-chrome'].map(findOnPath).find(Boolean),
    firefox: process.env.FIREFOX ?? ['firefox-esr', 'firefox'].map(findOnPath).find(Boolean),
    websockify: findOnPath('websockify'),
    pgbouncer: findOnPath('pgbouncer') ?? ['/usr/sbin/pgbouncer'].find(existsSync),
  };
}
