// The browser example in Chromium, with a gateway whose grant the test chooses.
import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from '../../scripts/chromium.js';
import { asUser, load, programs } from './runtimes.js';

export const example = asUser('examples/upload-page');

let launching;
afterAll(async () => (await launching)?.close());

/** A tab that ends with the test, which then fails if a script threw or broke the page's policy. */
export async function newPage(options) {
  launching ??= launchChromium(programs);
  const context = await (await launching).newContext({
    permissions: ['clipboard-read', 'clipboard-write'],
    ...options,
  });
  const page = await context.newPage();
  page.setDefaultTimeout(20_000);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('console', (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return page;
}

const LOOKS = [
  ['light', 1000],
  ['dark', 1000],
  ['light', 360],
];

/** axe-core finds nothing, in light, in dark and on a phone. With SCREENSHOTS, a folder, each is also saved. */
async function expectAccessible(page, state) {
  await page.evaluate(load('axe-core').source);
  for (const [colorScheme, width] of LOOKS) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 1400 });
    const { violations } = await page.evaluate(() => axe.run({ preload: false }));
    expect(violations.map(({ id, nodes }) => `${state}, ${colorScheme}: ${id} at ${nodes[0].html}`)).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), 'the page scrolls sideways').toBe(width);
    if (!process.env.SCREENSHOTS) continue;
    mkdirSync(process.env.SCREENSHOTS, { recursive: true });
    await page
      .locator('pg-copy-upload')
      .screenshot({ path: join(process.env.SCREENSHOTS, `${state} ${colorScheme} ${width}.png`) });
  }
}

/** `site.grant` is what `authorize` answers, and `site.cut()` drops every connection. */
export async function openWidget(pg, options) {
  await pg.sql(readFileSync(join(example, 'schema.sql'), 'utf8'));
  const { createSite } = await import(pathToFileURL(join(example, 'server.js')));
  const sockets = new Set();
  const site = { grant: { allowColumns: '*' }, cut: () => [...sockets].map((socket) => socket.destroy()) };
  const server = createSite(pg.url, (request) => (typeof site.grant === 'function' ? site.grant(request) : site.grant));
  await once(server.on('connection', (socket) => sockets.add(socket)).listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void (server.close() && site.cut()));
  site.origin = `http://127.0.0.1:${server.address().port}`;

  const page = await newPage(options);
  await page.goto(site.origin);
  await page.evaluate(() => {
    globalThis.widget = document.querySelector('pg-copy-upload');
    globalThis.heard = { progress: [], error: [], complete: [] };
    for (const name in heard) widget.addEventListener(name, ({ detail }) => heard[name].push({ ...detail }));
  });
  const button = (name) => page.getByRole('button', { name, exact: true });
  return {
    page,
    site,
    button,
    heard: () => page.evaluate(() => heard),
    pick: (name, content) =>
      page.getByLabel('Choose a file').setInputFiles({ name, mimeType: 'text/csv', buffer: Buffer.from(content) }),
    see: (text) => page.getByText(text).first().waitFor(),
    /** Each row's cells, once the widget has caught up with the last choice. */
    async rows() {
      await page.locator('[aria-busy=true]').waitFor({ state: 'detached' });
      await page.getByRole('table').waitFor();
      return page
        .locator('tbody tr')
        .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim())));
    },
    async download(name) {
      const [saved] = await Promise.all([page.waitForEvent('download'), button(name).click()]);
      return { name: saved.suggestedFilename(), text: readFileSync(await saved.path(), 'utf8') };
    },
    accessible: (state) => expectAccessible(page, state),
  };
}
