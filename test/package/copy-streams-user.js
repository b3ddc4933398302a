// A program written for pg-copy-streams, in each style that its manual shows. It prints what it sees.
import fs from 'node:fs';
import { Readable } from 'node:stream';
import { finished, pipeline } from 'node:stream/promises';
import pg from 'pg';
import { from as copyFrom, to as copyTo } from 'pg-copy-streams';

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL, max: 1 });
const count = async (client) => (await client.query('SELECT count(*) FROM pets')).rows[0].count;

function withCallbacks(start) {
  return new Promise((resolve, reject) => {
    pool.connect((error, client, release) => {
      if (error) return reject(error);
      start(client, (failure) => {
        release();
        if (failure) reject(failure);
        else resolve();
      });
    });
  });
}

async function events() {
  fs.writeFileSync('pets.tsv', '1\tRex\n2\tMüsli\n');
  await withCallbacks((client, done) => {
    const stream = client.query(copyFrom('COPY pets FROM STDIN'));
    console.log('before', stream.rowCount, stream.text);
    stream.on('error', done).on('finish', () => done(console.log('finish', stream.rowCount)));
    fs.createReadStream('pets.tsv').pipe(stream);
  });
  await withCallbacks((client, done) => {
    const stream = client.query(copyTo('COPY pets TO STDOUT (FORMAT csv, HEADER)'));
    stream.on('error', done).on('end', () => done(console.log('end', stream.rowCount)));
    stream.pipe(process.stdout);
  });
}

async function pipelines(client) {
  const out = client.query(copyTo('COPY pets TO STDOUT (FORMAT binary)'));
  await pipeline(out, fs.createWriteStream('pets.bin'));
  await client.query('BEGIN');
  const into = client.query(copyFrom('COPY pets FROM STDIN (FORMAT binary)'));
  await pipeline(fs.createReadStream('pets.bin'), into);
  console.log('binary', out.rowCount, into.rowCount, await count(client));
  await client.query('ROLLBACK');

  const empty = client.query(copyFrom('COPY pets FROM STDIN'));
  await pipeline(Readable.from([]), empty);
  console.log('empty', empty.rowCount, await count(client));
}

async function options(client) {
  const into = client.query(copyFrom('COPY pets FROM STDIN', { highWaterMark: 7, defaultEncoding: 'hex' }));
  await finished(into.end('3309416c0a'));
  const out = client.query(copyTo('COPY (SELECT name FROM pets) TO STDOUT', { highWaterMark: 9, encoding: 'utf8' }));
  const chunks = await out.toArray();
  console.log(
    'options',
    into.writableHighWaterMark,
    out.readableHighWaterMark,
    typeof chunks[0],
    JSON.stringify(chunks.join('')),
  );
}

async function failures(client) {
  const show = (error) => console.log(error instanceof pg.DatabaseError, error.severity, error.code, error.where);
  await pipeline(Readable.from(['4\tBo\nx\tCy\n']), client.query(copyFrom('COPY pets FROM STDIN'))).catch(show);
  await client.query(copyTo('COPY absent TO STDOUT')).toArray().catch(show);

  async function* broken() {
    yield '5\tDi\n';
    await new Promise((resolve) => setTimeout(resolve, 100));
    throw new Error('the source broke');
  }
  await pipeline(broken, client.query(copyFrom('COPY pets FROM STDIN'))).catch((error) => console.log(error.message));
  console.log('kept', await count(client));
}

async function main() {
  await pool.query('DROP TABLE IF EXISTS pets; CREATE TABLE pets (id int, name text)');
  await events();
  const client = await pool.connect();
  for (const part of [pipelines, options, failures]) await part(client);
  client.release();
  await pool.end();
}

main();
