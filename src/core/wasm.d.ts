declare module '*.wasm' {
  /** Bytes, or in a Worker, which may not compile any, a module. */
  const shipped: Uint8Array<ArrayBuffer> | WebAssembly.Module;
  export default shipped;
}
