// The proxies of test/runtimes/programs/proxies.js, on each runtime that can serve them.
import { afterAll, afterEach, beforeAll, describe, expect } from 'vitest';
import { eventually } from './database.js';
import { freshFetch } from './gateway.js';
import { inWorkerd, programs, serveWith } from './runtimes.js';
import { testWith } from './tools.js';

export const HOSTS = {
  Node: { present: true, start: (setup) => serveWith(process.execPath, ['proxies-node.js', JSON.stringify(setup)]) },
  Deno: {
    present: programs.deno,
    start: (setup) => serveWith(programs.deno, ['run', '--allow-net', 'proxies-deno.js', JSON.stringify(setup)]),
  },
  workerd: { present: programs.wrangler, start: (setup) => inWorkerd('proxies-worker.js', { SETUP: setup }) },
};

/** Runs `defineTests(host)` for each. After every test the host has no handle left, and has logged no crash. */
export function onEachHost(setup, defineTests) {
  describe.each(Object.keys(HOSTS))('on %s', (name) => {
    const { present, start } = HOSTS[name];
    if (!present) return testWith(name, false)('it runs', () => {});
    const host = { name };
    beforeAll(async () => {
      Object.assign(host, await start(await setup()));
      host.ws = host.url.replace('http', 'ws');
    });
    afterEach(async () => {
      await eventually(async () => (await (await freshFetch(`${host.url}/stats`)).json()).handles === 0);
      expect(host.log()).not.toMatch(/TypeError|RangeError|\(in promise\)|hung/);
    });
    afterAll(() => host.close?.());
    defineTests(host);
  });
}
