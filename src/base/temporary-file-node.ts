import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { permitted } from './deno.js';
import type { TemporaryFile } from './temporary-file.js';

export async function openTemporaryFile(): Promise<TemporaryFile> {
  // The module takes some milliseconds to load, and most programs need no temporary file.
  const { open, unlink } = await import('node:fs/promises');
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

export const temporaryFileIfAllowed = async (): Promise<TemporaryFile | undefined> =>
  ['env', 'read', 'write'].every((name) => permitted({ name })) ? openTemporaryFile() : undefined;
