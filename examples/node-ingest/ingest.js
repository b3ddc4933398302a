// Loads a vendor's price list: new products are added, known ones are updated, and bad rows are
// reported.
import { createReadStream } from 'node:fs';
import { connect, importFile } from 'pg-copy-wasm';

const db = await connect();
try {
  await db.query(`CREATE TABLE IF NOT EXISTS prices (
    sku text PRIMARY KEY, name text NOT NULL, unit_price numeric(10,2) CHECK (unit_price > 0), valid_from date)`);

  const { loaded, updated, rejected } = await importFile(db, 'prices', createReadStream(process.argv[2]), {
    onConflict: { action: 'update' },
    onError: 'reject',
    onReject: ({ line, message }) => console.log(`line ${line}: ${message}`),
    signal: AbortSignal.timeout(10 * 60_000),
  });
  console.log(`${loaded} loaded, ${updated} updated, ${rejected} rejected`);
} finally {
  await db.close();
}
