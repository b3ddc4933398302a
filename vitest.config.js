import { readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import { PATCHED_FILES, patches } from './scripts/patches.js';

/** As the build does. */
const wasmAsBytes = {
  name: 'wasm-as-bytes',
  enforce: 'pre',
  load: (id) => (id.endsWith('.wasm') ? `export default Buffer.from('${readFileSync(id, 'base64')}', 'base64')` : null),
};

/** These need other runtimes, browsers, other people's readers or the packed package, or they take long. */
const LONG_TESTS = [
  'test/{runtimes,stacks}/**',
  'test/cli/{copy,folders,ledger,ndjson,schemas,several,sync}.test.js',
  'test/codec/{types,vectors}.test.js',
  'test/core/native.test.js',
  'test/detect/{agreement,inflaters,locales,ndjson-oracle,real-files}.test.js',
  'test/faults/**',
  'test/formats/!(columnar-strings|round-trip).test.js',
  'test/limits/{gateway,hostile}.test.js',
  'test/package/!(docs|layers).test.js',
  'test/proxy/{gateway,grants,noninterference,parts,tenants,transports,tunnel-hosts,typed-rows}.test.js',
  'test/transfer/{constraints,copy-types,extensions,files,large-segments,ledger-kills,memory,model,nested,new-column-options,sendable-types,sync-model,undefined,upsert-guesses,wire}.test.js',
  'test/wire/hosted.test.js',
  'test/widget/!(memory|safari).test.js',
];

const runsAll = process.env.TESTS === 'all';

export default defineConfig({
  plugins: [wasmAsBytes, patches],
  test: {
    include: ['test/**/*.test.js'],
    exclude: runsAll ? [] : LONG_TESTS,
    globalSetup: ['test/support/server.js', ...(runsAll ? ['test/support/installs.js'] : [])],
    server: { deps: { inline: [PATCHED_FILES, /jschardet.build.*\.js$/] } },
    setupFiles: 'test/support/each-test.js',
    // The tests of faults mostly wait, so even two cores keep four workers busy. CI prefers room to speed.
    maxWorkers: process.env.CI ? 2 : 4,
    // Only a hang should reach these.
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
