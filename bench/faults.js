// Puts us and our peers through the same faults, each in a process of its own, so that a hang or a crash is a result.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { withDatabase } from './database.js';
import { LIBRARIES } from './faults/libraries.js';
import { SCENARIOS } from './faults/scenarios.js';
import { row, table, wanted } from './measure.js';

const TRIAL = fileURLToPath(new URL('faults/trial.js', import.meta.url));

/** Says only what differs from the right outcome. */
function verdict({ call, stopped, next, stored }, { sound, loses, stored: expected = 1 }) {
  const wrong = [
    call === 'hangs' && 'call hangs',
    call === (sound ? 'rejects' : 'resolves') && (sound ? 'call fails' : 'no error'),
    !stopped && 'statement left running',
    next === 'hangs' && 'next query hangs',
    next === 'rejects' && !loses && 'connection lost',
    stored !== expected && (stored > expected ? 'rows stored' : 'rows missing'),
  ].filter(Boolean);
  return wrong.length ? `**${wrong.join(', ')}**` : loses && next === 'resolves' ? 'ok, reconnects' : 'ok';
}

function trial(library, name, url, tableName) {
  return new Promise((resolve, reject) => {
    execFile(process.execPath, [TRIAL, library, name, url, tableName], { timeout: 60_000 }, (error, output, errors) => {
      if (!error) resolve(verdict(JSON.parse(output), SCENARIOS[name]));
      else if (error.killed) resolve('**process hangs**');
      else if (error.code === 1 && !SCENARIOS[name].sound) resolve('**process crashes**');
      else reject(new Error(`${name}, with ${library}: ${errors}`));
      if (error && !error.killed) console.error(`${name}, with ${library}:\n${errors}`);
    });
  });
}

export async function faults() {
  const libraries = Object.keys(LIBRARIES);
  table('Faults', ['Fault', ...libraries]);
  await withDatabase(async ({ db, url }) => {
    let tables = 0;
    for (const name of Object.keys(SCENARIOS).filter(wanted)) {
      const cells = [];
      for (const library of libraries) {
        cells.push(await trial(library, name, url, `t${tables++}`));
        await db.query(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
          WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`);
      }
      row([name, ...cells]);
    }
  });
}
