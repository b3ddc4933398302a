import { open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TemporaryFile } from './transport.js';

export async function openTemporaryFile(): Promise<TemporaryFile> {
  const path = join(tmpdir(), `pg-copy-wasm-${crypto.randomUUID()}`);
  const file = await open(path, 'wx+', 0o600);
  await unlink(path).catch((error) => file.close().then(() => Promise.reject(error)));
  return {
    async write(bytes, at) {
      for (let done = 0; done < bytes.length; )
        done += (await file.write(bytes, done, bytes.length - done, at + done)).bytesWritten;
    },
    async read(into, at) {
      for (let done = 0; done < into.length; ) {
        const { bytesRead } = await file.read(into, done, into.length - done, at + done);
        if (bytesRead === 0) throw new Error('the temporary file is shorter than what was written to it');
        done += bytesRead;
      }
    },
    close: () => file.close(),
  };
}
