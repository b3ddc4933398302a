// pgvector's vector and halfvec. The binary form is a 16-bit count, 16 zero bits, and that many
// floats of 32 or 16 bits.
#pragma once

#include "type.h"

#define VECTOR_HEADER_BYTES 4

INLINE bool is_vector(kind k) { return k == KIND_VECTOR || k == KIND_HALFVEC; }

// Checks a value's binary form as the server does.
fault check_vector(const type *t, const u8 *in, u32 len);

// An element of a checked value, as the bits of a float4.
u32 vector_element(const type *t, const u8 *in, u32 index);
