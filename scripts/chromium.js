import { createRequire } from 'node:module';
import { join } from 'node:path';

const FLAGS = ['--disable-quic', '--disable-background-networking', '--disable-component-update'];

export function launchChromium({ modules, chromium }, flags = []) {
  if (!chromium) throw new Error('This needs chromium on PATH, or its path in CHROMIUM');
  const playwright = createRequire(join(modules, 'x'))('playwright-core');
  return playwright.chromium.launch({ executablePath: chromium, args: [...FLAGS, ...flags] });
}
