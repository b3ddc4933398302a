import { readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';

/** As esbuild's binary loader does in the build. */
const wasmAsBytes = {
  name: 'wasm-as-bytes',
  enforce: 'pre',
  load: (id) => (id.endsWith('.wasm') ? `export default Buffer.from('${readFileSync(id, 'base64')}', 'base64')` : null),
};

export default defineConfig({
  plugins: [wasmAsBytes],
  test: {
    include: ['test/**/*.test.js'],
    globalSetup: ['test/support/server.js', 'test/support/installs.js'],
    setupFiles: 'test/support/each-test.js',
    // The tests of faults mostly wait, so even two cores keep four workers busy. CI prefers room to speed.
    maxWorkers: process.env.CI ? 2 : 4,
    // Only a hang should reach these.
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
