// Decompressors for Parquet pages, each loaded on first use. Snappy and LZ4 are not here, since the module has them.
import type { CompressionCodec } from 'hyparquet';
import { loadGunzipSync } from '#zlib';
import { unsupported } from '../../input/file-errors.js';

export type Decompressor = (compressed: Uint8Array, length: number) => Uint8Array;

export async function decompressorFor(codec: CompressionCodec | undefined): Promise<Decompressor> {
  switch (codec) {
    case 'GZIP':
      return loadGunzipSync();
    case 'ZSTD': {
      const { decompress } = await import('fzstd');
      return (compressed, length) => decompress(compressed, new Uint8Array(length));
    }
    case 'BROTLI':
      return (await import('hyparquet-compressors/src/brotli.js')).decompressBrotli;
    default:
      throw unsupported(
        `the Parquet file is packed with ${codec ?? 'an unknown codec'}, which cannot be read`,
        'Have it written with Snappy, zstd, gzip, Brotli or LZ4.',
      );
  }
}
