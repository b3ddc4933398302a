// Stands in for Emscripten's header, so that the kernels that ship run natively, under the sanitizers.
#pragma once

// simd.h chose vector.h by this name, but SIMDe must not take the machine for WebAssembly.
#undef __wasm_simd128__
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/wasm/simd128.h>

// Debian 12's SIMDe lacks it.
#ifndef wasm_u8x16_splat
#define wasm_u8x16_splat(byte) wasm_i8x16_splat((int8_t)(byte))
#endif
