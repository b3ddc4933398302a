// The vector vocabulary. Kernels speak only in these verbs, and scalar.h defines each as a plain
// byte loop: that twin is the readable definition, and builds natively under sanitizers.
//
// A verb may read and write up to PADDING bytes past the lengths it is given.
#pragma once

#include "../base.h"

// One bit for each of 64 bytes.
typedef struct {
  u64 separators; // Delimiters and line feeds.
  bool plain;     // No quote, escape or CR is in the block, and the masks below may be unset.
  u64 line_feeds;
  u64 returns;
  u64 quotes;
  u64 escapes;
} block_masks;

// Four bytes to stop at. Repeat one to name fewer.
typedef struct {
  u8 a, b, c, d;
} stop_bytes;

#ifdef __wasm_simd128__
#include "vector.h"
#else
#include "scalar.h"
#endif
