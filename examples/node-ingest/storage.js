// Stands in for object storage: serves the files of bucket/, gzipped, as NAME.gz.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';

export async function startStorage() {
  const bucket = new URL('bucket/', import.meta.url);
  const files = new Map(
    readdirSync(bucket).map((name) => [`/${name}.gz`, gzipSync(readFileSync(new URL(name, bucket)))]),
  );
  const server = createServer(({ url }, response) =>
    response.writeHead(files.has(url) ? 200 : 404).end(files.get(url)),
  );
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}
