#!/usr/bin/env node
// The `pgcopy` program. It holds no other code, since a module that loads on first use would wait for ever if it
// imported this one, which is still awaiting it.
import { ignore } from '../base/async.js';
import { run } from './run.js';

// A failed write reaches its own callback.
process.stdout.on('error', ignore);
process.stderr.on('error', ignore);
process.exitCode = await run(process.argv.slice(2));
// An unread pipe would keep the process waiting.
process.stdin.destroy();
