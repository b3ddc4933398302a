// Writes a run into the docs. A page takes a table between <!-- table: ID --> and <!-- /table -->.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, run } from '../../scripts/tools.js';
import { SUITES } from '../suites.js';
import { drawChart } from './chart.js';
import { markdownTable, times } from './tables.js';

// The summaries and the chart span suites, so what they need of earlier runs is kept here.
const RECORDED = 'bench/recorded.json';
const MARKED_TABLE = /(<!-- table: ([\w-]+) -->).*?(<!-- \/table -->)/gs;

const notableRows = ({ rows }) =>
  rows
    .filter(({ headline, missed, lost }) => headline || missed || lost)
    .map(
      ({
        cells: [work, ...others],
        figure = others.join('; '),
        target = '',
        ratio,
        range,
        atLeast,
        headline,
        missed,
        lost,
      }) => ({ work, figure, target, ratio, range, atLeast, headline, missed, lost }),
    );

function merged(earlier, tables, run) {
  const latest = new Map(earlier.map((table) => [table.id, table]));
  for (const table of tables) {
    latest.set(table.id, { id: table.id, suite: table.suite, title: table.title, run, rows: notableRows(table) });
  }
  const order = Object.keys(SUITES);
  return [...latest.values()]
    .filter(({ suite }) => order.includes(suite))
    .sort((a, b) => order.indexOf(a.suite) - order.indexOf(b.suite));
}

const headlinesOf = (recorded) => recorded.flatMap(({ rows }) => rows.filter(({ headline }) => headline));

const summary = (recorded) => ({
  id: 'summary',
  head: ['Work', 'Against', 'Speed-up', 'Worst and best workload', 'Target'],
  rows: headlinesOf(recorded).map(({ headline, figure, range, target }) => ({
    cells: [...headline, figure, range?.map(times).join(' to ') ?? '', target],
  })),
});

const losses = (recorded) => ({
  id: 'losses',
  head: ['Table', 'Row', 'Figure', 'Target'],
  rows: recorded.flatMap(({ title, rows }) =>
    rows
      .filter(({ missed, lost }) => missed || lost)
      .map(({ work, figure, target }) => ({ cells: [title, work, figure, target] })),
  ),
});

const sizeOf = ({ scale }) => (scale === 1 ? 'full size' : `${scale} of full size`);

function runs(recorded) {
  const starts = [...new Set(recorded.map(({ run }) => run.started))];
  const rows = starts.map((started) => {
    const tables = recorded.filter(({ run }) => run.started === started);
    const [{ run }] = tables;
    const cells = [
      [...new Set(tables.map(({ suite }) => `\`${suite}\``))].join(', '),
      started.slice(0, 10),
      run.machine,
      Object.entries(run.versions)
        .map((pair) => pair.join(' '))
        .join(', '),
      `${run.rounds}, at ${sizeOf(run)}`,
    ];
    return { cells };
  });
  return { id: 'runs', head: ['Suites', 'Date', 'Machine', 'Versions', 'Rounds'], rows };
}

function withoutEmptyColumns({ head, rows }) {
  const used = (_, column) => !rows.length || rows.some(({ cells }) => cells[column] !== '');
  return { head: head.filter(used), rows: rows.map(({ cells }) => ({ cells: cells.filter(used) })) };
}

/** Returns the pages that changed. */
function rewritePages(tables) {
  const unplaced = new Set(tables.map(({ id }) => id));
  const pages = readdirSync(join(root, 'docs')).filter((name) => name.endsWith('.md'));
  const changed = ['README.md', ...pages.map((name) => `docs/${name}`)].filter((page) => {
    const before = readFileSync(join(root, page), 'utf8');
    const after = before.replace(MARKED_TABLE, (whole, start, id, end) => {
      const table = tables.find((candidate) => candidate.id === id);
      unplaced.delete(id);
      return table ? `${start}\n\n${markdownTable(withoutEmptyColumns(table))}\n\n${end}` : whole;
    });
    if (after !== before) writeFileSync(join(root, page), after);
    return after !== before;
  });
  for (const id of unplaced) console.error(`NOT RECORDED: no page has <!-- table: ${id} -->`);
  return changed;
}

export function record(results) {
  if (results.run.cpu) throw new Error("A run with --cpu leaves out the server's time, and so is not recorded");
  for (const { id, partial } of results.tables)
    if (partial) console.error(`NOT RECORDED: --rows left out part of ${id}`);
  const whole = results.tables.filter(({ partial }) => !partial);
  const path = join(root, RECORDED);
  const recorded = merged(existsSync(path) ? JSON.parse(readFileSync(path)) : [], whole, results.run);
  writeFileSync(path, JSON.stringify(recorded));
  const pages = rewritePages([...whole, summary(recorded), losses(recorded), runs(recorded)]);

  const charted = recorded.filter(({ rows }) => rows.some(({ headline }) => headline));
  const notes = charted.map(({ run }) => `${run.machine}, Node ${run.versions.Node}, ${sizeOf(run)}`);
  if (charted.length)
    writeFileSync(join(root, 'docs/chart.svg'), drawChart(headlinesOf(recorded), [...new Set(notes)]));

  const biome = join(root, 'node_modules/@biomejs/biome/bin/biome');
  run(process.execPath, [biome, 'format', '--write', RECORDED, ...pages], { cwd: root });
}
