// node first-row.js NAME prints the time from `import` to the first parsed row, in a process that has done nothing else.

const CSV = 'id,label\n1,"one, two"\n';

const PARSERS = {
  async ours() {
    const { parse } = await import('pg-copy-wasm');
    for await (const row of parse(CSV, { format: 'csv', header: true })) return row;
  },
  async udsv() {
    const { inferSchema, initParser } = await import('udsv');
    return initParser(inferSchema(CSV)).stringArrs(CSV)[0];
  },
  async csvParse() {
    const { parse } = await import('csv-parse/sync');
    return parse(CSV, { from: 2 })[0];
  },
};

const started = performance.now();
const row = await PARSERS[process.argv[2]]();
const ms = performance.now() - started;
console.log(JSON.stringify({ ms, row }));
