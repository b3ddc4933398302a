// Each suite, as its file and the function that runs it.

/** Against the peers and the targets. `npm run bench -- targets` runs these. */
export const TARGET_SUITES = {
  jobs: ['jobs.js', 'jobs'],
  parse: ['codec.js', 'parse'],
  format: ['codec.js', 'format'],
  stringify: ['codec.js', 'stringify'],
  convert: ['codec.js', 'convert'],
  imports: ['transfers.js', 'imports'],
  exports: ['transfers.js', 'exports'],
  drivers: ['drivers.js', 'drivers'],
  ingest: ['ingest.js', 'ingest'],
  small: ['small.js', 'small'],
  endurance: ['endurance.js', 'endurance'],
  deno: ['runtimes.js', 'deno'],
  chromium: ['runtimes.js', 'chromium'],
  experiments: ['experiments.js', 'experiments'],
};

export const SUITES = {
  ...TARGET_SUITES,
  parsers: ['codec.js', 'otherParsers'],
  printing: ['codec.js', 'printing'],
  crc: ['crc.js', 'crc'],
  kernels: ['kernels.js', 'kernels'],
  handles: ['kernels.js', 'handles'],
  tunnel: ['transfers.js', 'tunnel'],
  files: ['files.js', 'files'],
  awkward: ['awkward.js', 'awkward'],
  faults: ['faults.js', 'faults'],
  memory: ['memory.js', 'memory'],
  widget: ['widget.js', 'widget'],
};
