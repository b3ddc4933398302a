// What apart.js does for Node and Deno, for the codec's contestants in a browser: each has a tab and a process.
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { createServer } from 'node:http';
import { basename } from 'node:path';
import { build } from 'esbuild';
import { launchChromium } from '../../scripts/chromium.js';
import { root } from '../../scripts/tools.js';
import { watchPeak } from './resident.js';
import { scratchPath } from './scratch.js';

/** Serves a blank page, and the files of the scratch folder. */
async function startSite() {
  const outfile = scratchPath('contestants.js');
  await build({
    entryPoints: ['bench/contestants/codec.js'],
    absWorkingDir: root,
    outfile,
    bundle: true,
    format: 'esm',
  });
  const site = createServer(({ url }, response) => {
    if (url === '/') return response.setHeader('content-type', 'text/html').end();
    response.setHeader('content-type', 'text/javascript').setHeader('cache-control', 'no-store');
    createReadStream(scratchPath(basename(url)))
      .on('error', () => response.writeHead(404).end())
      .pipe(response);
  }).listen(0, '127.0.0.1');
  await once(site, 'listening');
  return site;
}

// These two run in the page.

async function prepare({ name, setup }) {
  const read = async (path) => new Uint8Array(await (await fetch(path)).arrayBuffer());
  globalThis.run = await (await import('/contestants.js'))[name](setup, read);
  gc();
}

async function timeRun(checking) {
  const started = performance.now();
  const output = await run(checking);
  return { ms: performance.now() - started, output };
}

/** Calls `work` with a stand-in for `apart`, and the browser's version. */
export async function inChromium(programs, work) {
  const site = await startSite();
  const browser = await launchChromium(programs, ['--js-flags=--expose-gc']);
  const session = await browser.newBrowserCDPSession();

  /** Chromium does not say which renderer has the tab, but only that one is working. */
  async function watchRenderers() {
    const { processInfo } = await session.send('SystemInfo.getProcessInfo');
    const rises = processInfo.filter(({ type }) => type === 'renderer').map(({ id }) => watchPeak(id));
    return () => Math.max(...rises.map((rise) => rise()).filter(Number.isFinite));
  }

  function inTab(_module, name, setup) {
    let page;
    return {
      selfTimed: true,
      async open() {
        page = await browser.newPage();
        await page.goto(`http://127.0.0.1:${site.address().port}/`);
        await page.evaluate(prepare, { name, setup: { ...setup, path: basename(setup.path) } });
      },
      async run(checking) {
        const rise = checking ? await watchRenderers() : undefined;
        return { ...(await page.evaluate(timeRun, checking)), memory: rise?.() };
      },
      close: () => page?.close(),
    };
  }

  try {
    await work(inTab, browser.version());
  } finally {
    await browser.close();
    site.close();
  }
}
