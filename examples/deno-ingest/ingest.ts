// Loads a file or a download into a table, which is created from it if it is missing.
import { connect, importFile } from 'pg-copy-wasm';

const [from, table] = Deno.args;
const source = /^https?:/.test(from) ? await fetch(from) : (await Deno.open(from)).readable;

await using db = await connect(Deno.env.get('DATABASE_URL'));
const { loaded, warnings } = await importFile(db, table, source, { create: true, truncate: true });
for (const { message } of warnings) console.log(message);
console.log(`${loaded} rows in ${table}`);
