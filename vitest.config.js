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
    // The tests of faults and of the widget mostly wait, so even two cores keep four busy.
    maxWorkers: 4,
    // Only a hang should reach these.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
