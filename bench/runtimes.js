// The codec's races again, in Deno and in Chromium.
import { execFileSync } from 'node:child_process';
import { runtimePrograms } from '../scripts/runtime-programs.js';
import { JOBS, raceJob, TEXT_WORKLOADS } from './codec.js';
import { inChromium } from './harness/in-chromium.js';
import { chosen } from './inputs/inputs.js';
import { apart, heading, report, skip, versions } from './measure.js';

const RACES = {
  '`parse`, against uDSV': JOBS.streamed,
  '`format`, against the tuned writer': JOBS.text,
  '`convert`, against both': JOBS.convert,
};

async function compareIn(runtime, version, place) {
  versions[runtime] = version;
  heading(`The codec in ${runtime}`, 'Ours', 'Peer');
  for (const [work, job] of Object.entries(RACES)) {
    for (const name of chosen(TEXT_WORKLOADS)) report(`${work}: \`${name}\``, ...(await raceJob(job, name, place)));
  }
}

export async function deno() {
  const program = runtimePrograms().deno;
  if (!program) return skip('npm has no Deno for this machine');
  const [version] = /\d\S*/.exec(execFileSync(program, ['--version']));
  const command = [program, 'run', '--allow-read', '--allow-env', '--no-lock', '--v8-flags=--expose-gc'];
  await compareIn('Deno', version, (module, name, setup) => apart(module, name, setup, command));
}

export async function chromium() {
  const programs = runtimePrograms();
  if (!programs.chromium) return skip('this needs chromium on PATH, or its path in CHROMIUM');
  await inChromium(programs, (place, version) => compareIn('Chromium', version.split('.')[0], place));
}
