// Safari cannot be run here, so its one known fault is played by a stand-in.
import { expect, onTestFinished, test, vi } from 'vitest';

test('no decoder is given the 2 GiB at which Safari before 18.5 fails', async () => {
  class SafariDecoder {
    #bytes = 0;
    decode({ length }) {
      this.#bytes += length;
      if (this.#bytes >= 2 ** 31) throw new RangeError('Bad value');
      return 'text';
    }
  }
  vi.stubGlobal('TextDecoder', SafariDecoder).resetModules();
  onTestFinished(() => void vi.unstubAllGlobals());
  const { decodeText } = await import('../../src/base/bytes.ts');
  const megabyte = new Uint8Array(2 ** 20);
  expect(new Set(Array.from({ length: 5000 }, () => decodeText(megabyte)))).toEqual(new Set(['text']));
});
