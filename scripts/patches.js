// Changes to the libraries that we bundle: none may decompress more than a file states, or set a global, and the
// detector loses the models that we do not use. The build and the tests both apply them, and fail if a new version of
// a library no longer has the text to replace.
import { withUsedModels, withUsedNorms } from './detector-models.js';

/** Lit lists its versions in a global array. */
const LIT_VERSION = [/\(\w+\.\w+Versions\?\?=\[\]\)/, '[]'];

/** Each is a file, and its changes: a function, or a text and its replacement, in which `$&` is the text. */
const PATCHES = [
  [
    /hyparquet-compressors.src.brotli\.js$/,
    [
      // It would enlarge its output for each block that does not fit.
      [
        'const tmp = new Uint8Array( pos + meta_block_remaining_len )',
        "throw new RangeError('it is longer than it states'); const tmp = output.buffer",
      ],
      ['if (pos + meta_block_remaining_len >', 'if (!_out.is_metadata && pos + meta_block_remaining_len >'],
      // And it would fill up a short one with zeros.
      ['brotli(brotliInput, brotliOutput)', '$&; if (brotliOutput.pos < outputLength) return output.subarray(0, 0)'],
    ],
  ],
  [
    /fzstd.esm.index\.mjs$/,
    [
      // A block of 12 bytes can ask for billions of copies, which it would make past the end of its output.
      [/for \(var i = 0; i < ll; \+\+i\) \{/, 'if (oubt + ll + ml > buf.length) err(0); $&'],
      // Given an output, it would cut a frame to fit, or leave zeros after it, and fill it again for every frame.
      ['bt = st.b + (st.c * 4);', '$& if (!nb && (st.y != buf.length || bufs.length > 1)) err(0);'],
      // For a stream, it would make the whole window that a header asks for, and move all of it for every block. Here
      // the window grows with the data, and has room to spare. `e` is where its data ends, and `k` how much to keep.
      ['this.s = rzfh(chunk)', 'this.s = rzfh(chunk, new u8(0))'],
      [
        /cpw\(this\.s\.w, 0, blk\.length\);\s+this\.s\.w\.set\(blk, this\.s\.w\.length - blk\.length\);/,
        `var s = this.s;
        if (s.k === undefined) s.k = s.e, s.e = 0;
        if (s.e + blk.length > s.w.length) {
          var kept = s.w.subarray(Math.max(0, s.e - s.k), s.e);
          var room = Math.min(4 * kept.length, s.k + (s.k >> 2)) + blk.length;
          if (room > s.w.length) (s.w = new u8(room)).set(kept);
          else s.w.copyWithin(0, s.e - kept.length, s.e);
          s.e = kept.length;
        }
        s.w.set(blk, s.e), s.e += blk.length;`,
      ],
    ],
  ],
  [/jschardet.build.models.models\.bin\.js$/, [withUsedModels]],
  [/jschardet.build.models.langnorm\.bin\.js$/, [withUsedNorms]],
  [/jschardet.build.runtime.decompress\.js$/, [[/import .*/s, "export * from './decompress.browser.js';"]]],
  [
    /reactive-element.reactive-element\.js$/,
    // The two globals serve decorators, which the widget does not use.
    [
      [/Symbol\.metadata\?\?=Symbol\("metadata"\),\w+\.litPropertyMetadata\?\?=/, 'const litPropertyMetadata='],
      ['this[Symbol.metadata]', 'null'],
      LIT_VERSION,
    ],
  ],
  [/lit-html.lit-html\.js$/, [LIT_VERSION]],
  [/lit-element.lit-element\.js$/, [LIT_VERSION]],
];

export const PATCHED_FILES = new RegExp(PATCHES.map(([file]) => file.source).join('|'));

/** A plugin for Rolldown, and for Vitest. */
export const patches = {
  name: 'patches',
  transform: {
    filter: { id: PATCHED_FILES },
    handler(source, path) {
      const [, changes] = PATCHES.find(([file]) => file.test(path));
      const code = changes.reduce((text, change) => {
        const changed = Array.isArray(change) ? text.replace(...change) : change(text, path);
        if (changed === text) throw new Error(`${path} no longer has ${change[0]}`);
        return changed;
      }, source);
      return { code, map: null };
    },
  },
};
