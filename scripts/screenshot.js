// npm run screenshot: takes the README's picture of the widget.
import { join } from 'node:path';
import { launchChromium } from './chromium.js';
import { example, startDemo } from './demo-site.js';
import { runtimePrograms } from './runtime-programs.js';
import { root } from './tools.js';

const browser = await launchChromium(runtimePrograms());
const demo = await startDemo();
const page = await browser.newPage({ viewport: { width: 1000, height: 1000 } });
await page.goto(demo.url);
await page.getByLabel('Choose a file').setInputFiles(example('products.csv'));
await page.getByRole('table').waitFor();
await page.locator('pg-copy-upload').screenshot({ path: join(root, 'docs/widget.png') });
await browser.close();
await demo.stop();
