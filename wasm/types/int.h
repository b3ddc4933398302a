#pragma once

#include "type.h"

INLINE i64 load_int(kind k, const u8 *in, u32 len) {
  if (len == 4) return k == KIND_OID ? (i64)load_be32(in) : (i64)(i32)load_be32(in);
  return len == 8 ? (i64)load_be64(in) : (i16)load_be16(in);
}
