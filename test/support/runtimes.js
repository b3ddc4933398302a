// Starts the real runtimes on the packed package.
import { once } from 'node:events';
import { cpSync, mkdtempSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { build } from 'esbuild';
import { inject, onTestFinished } from 'vitest';
import { launchChromium } from '../../scripts/chromium.js';
import { root } from '../../scripts/tools.js';
import { startWorker } from '../../scripts/workerd.js';
import { server } from './database.js';
import { start } from './programs.js';

export const programs = inject('programs');
export const packed = inject('packed');

export const load = (name) => createRequire(join(programs.modules, 'x'))(name);

/** A copy of one of the project's folders, where `pg-copy-wasm` is the installed package. */
export function asUser(path) {
  const folder = mkdtempSync(join(packed, 'user-'));
  cpSync(join(root, path), folder, { recursive: true });
  return folder;
}

export const QUIET_ENV = { DENO_NO_UPDATE_CHECK: '1', DENO_NO_PROMPT: '1', DO_NOT_TRACK: '1', NO_COLOR: '1' };

/** One of test/runtimes/programs, as a Worker. */
export function inWorkerd(main, vars, compatibility_date = '2026-04-01') {
  const folder = asUser('test/runtimes/programs');
  writeFileSync(join(folder, 'wrangler.json'), JSON.stringify({ name: 'test', main, compatibility_date }));
  return startWorker(programs, folder, { vars, trusted: server.tls?.server.cert });
}

/** A server that prints its URL. */
export async function serveWith(command, args) {
  const child = start(command, args, { cwd: asUser('test/runtimes/programs'), env: QUIET_ENV, collect: false });
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  const [said] = await Promise.race([
    once(child.stdout, 'data'),
    child.done.then(() => Promise.reject(new Error(log))),
  ]);
  return { url: String(said).trim(), log: () => log, close: () => child.kill() && child.done };
}

const POLICY = "script-src 'self' 'wasm-unsafe-eval'";

/** A page that has run programs/page.js, bundled with no plugin and no setting. It ends with the test. */
export async function openPage() {
  const folder = asUser('test/runtimes/programs');
  const entryPoints = ['page.js', 'web-worker.js'];
  const { outputFiles } = await build({
    absWorkingDir: folder,
    entryPoints,
    bundle: true,
    format: 'esm',
    outdir: '/',
    write: false,
  });
  const site = createServer(({ url }, response) => {
    const script = outputFiles.find(({ path }) => path.endsWith(url));
    response.writeHead(200, {
      'content-type': script ? 'text/javascript' : 'text/html',
      'content-security-policy': POLICY,
    });
    response.end(script?.text ?? '<input type="file"><script type="module" src="/page.js"></script>');
  }).listen(0, '127.0.0.1');
  await once(site, 'listening');
  const browser = await launchChromium(programs);
  onTestFinished(async () => {
    await browser.close();
    site.close();
  });
  const page = await browser.newPage();
  const origin = `http://127.0.0.1:${site.address().port}`;
  await page.goto(`${origin}/`);
  return { page, origin };
}
