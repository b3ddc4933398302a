// The browser example in Chromium, given a gigabyte of `events`.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { appendFileSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createSite } from '../examples/upload-page/server.js';
import { launchChromium } from '../scripts/chromium.js';
import { runtimePrograms } from '../scripts/runtime-programs.js';
import { emptyTable, withDatabase } from './database.js';
import { EVENTS_HEADER, EVENTS_TABLE, eventRows, toCsv } from './workloads.js';

const FILE_BYTES = 1e9;
const BLOCK_ROWS = 50_000;
const PREVIEWS = 5;
// How long the person has the file dialog open.
const CHOOSING_MS = 1000;

function writeEvents(path) {
  const block = toCsv(eventRows(BLOCK_ROWS));
  const blocks = Math.ceil(FILE_BYTES / block.length);
  writeFileSync(path, toCsv([EVENTS_HEADER]));
  for (let i = 0; i < blocks; i++) appendFileSync(path, block);
  return blocks * BLOCK_ROWS;
}

/** Runs in the page. Times from the choosing of the file to the frame after the one that has its rows. */
function watchPage() {
  const widget = Object.assign(document.querySelector('pg-copy-upload'), { table: 't' });
  globalThis.previewed = new Promise((resolve) => {
    const timeIt = ({ timeStamp }) => {
      const look = () =>
        widget.shadowRoot.querySelector('td')
          ? setTimeout(() => resolve(performance.now() - timeStamp))
          : requestAnimationFrame(look);
      look();
    };
    widget.shadowRoot.addEventListener('change', timeIt, { capture: true, once: true });
  });
  globalThis.completed = new Promise((resolve, reject) => {
    widget.addEventListener('complete', ({ detail }) => resolve(detail.result.loaded));
    widget.addEventListener('error', ({ detail }) => reject(detail));
  });
  globalThis.longTasks = [];
  globalThis.observer = new PerformanceObserver((list) =>
    longTasks.push(...list.getEntries().map(({ duration }) => duration)),
  );
}

async function preview(browser, url, path) {
  const page = await browser.newPage();
  await page.goto(url);
  await page.evaluate(watchPage);
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), page.getByText('Choose a file').click()]);
  await page.waitForTimeout(CHOOSING_MS);
  await chooser.setFiles(path);
  return { page, ms: await page.evaluate(() => previewed) };
}

async function watchMemory(browser) {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send('SystemInfo.getProcessInfo');
  const resident = ({ id }) =>
    1024 *
    Number(/VmRSS:\s*(\d+)/.exec(existsSync(`/proc/${id}`) && readFileSync(`/proc/${id}/status`, 'utf8'))?.[1] ?? 0);
  const samples = [];
  // Chromium keeps a spare renderer, which is smaller.
  const sample = () => samples.push(Math.max(...processInfo.filter(({ type }) => type === 'renderer').map(resident)));
  sample();
  const timer = setInterval(sample, 50);
  return () => {
    clearInterval(timer);
    const quarters = [0, 1, 2, 3].map((part) =>
      Math.max(...samples.slice((part * samples.length) / 4, ((part + 1) * samples.length) / 4)),
    );
    return [samples[0], ...quarters].map((bytes) => Math.round(bytes / 1e6));
  };
}

function mainThreadTasks({ traceEvents }) {
  const mains = new Set(traceEvents.filter(({ args }) => args?.name === 'CrRendererMain').map(({ tid }) => tid));
  return traceEvents.filter(({ tid, name }) => mains.has(tid) && name.endsWith('RunTask'));
}

export const widget = () =>
  withDatabase(async ({ db, url, path }) => {
    const programs = runtimePrograms();
    if (!programs.chromium || !existsSync('/proc/self'))
      return console.error('SKIPPED: this needs Chromium, and /proc');
    const file = path('events.csv');
    const rows = writeEvents(file);
    await emptyTable(db, EVENTS_TABLE);
    const site = createSite(url, () => ({ allowColumns: '*' })).listen(0, '127.0.0.1');
    await once(site, 'listening');
    const browser = await launchChromium(programs);
    try {
      const times = [];
      let page;
      for (let i = 0; i < PREVIEWS; i++) {
        await page?.close();
        const shown = await preview(browser, `http://127.0.0.1:${site.address().port}/`, file);
        page = shown.page;
        times.push(Math.round(shown.ms));
      }
      const stopWatching = await watchMemory(browser);
      await page.waitForTimeout(CHOOSING_MS);
      await browser.startTracing(page, { categories: ['toplevel'] });
      await page.evaluate(() => observer.observe({ type: 'longtask' }));
      const started = performance.now();
      await page.getByRole('button', { name: 'Import', exact: true }).click();
      assert.equal(await page.evaluate(() => completed), rows);
      const seconds = (performance.now() - started) / 1000;
      const [before, ...quarters] = stopWatching();
      const long = await page.evaluate(() => longTasks);
      const tasks = mainThreadTasks(JSON.parse(await browser.stopTracing()));
      const mostCpu = tasks.reduce((most, { tdur = 0 }) => Math.max(most, tdur), 0) / 1000;
      assert(mostCpu > 0);
      // A count of none means nothing unless a long task would have been seen.
      await page.evaluate(() =>
        setTimeout(() => {
          for (const until = performance.now() + 80; performance.now() < until; );
        }),
      );
      await page.waitForFunction((seen) => longTasks.length > seen, long.length);

      console.log(
        `\n### The widget, on ${Math.round(statSync(file).size / 1e6)} MB of \`events\`, in Chromium ${browser.version()}\n`,
      );
      console.log('| Measure | Figure | Target |\n|---|---|---|');
      console.log(
        `| From choosing the file to its preview, in ${PREVIEWS} fresh tabs | ${times.join(', ')} ms | ≤ 300 ms |`,
      );
      console.log(
        `| Main-thread tasks during the upload that lasted over 50 ms | ${long.length}${long.length ? `, up to ${Math.max(...long)} ms` : ''} | 0 |`,
      );
      console.log(`| The most processor time that a main-thread task took | ${Math.round(mostCpu)} ms | ≤ 50 ms |`);
      console.log(
        `| The tab's resident memory: before, and its peak in each quarter | ${before}; ${quarters.join(', ')} MB | Flat |`,
      );
      console.log(`| The upload, through the Node gateway | ${seconds.toFixed(1)} s | |`);
    } finally {
      await browser.close();
      site.close();
    }
  });
