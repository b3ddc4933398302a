declare module '*.wasm' {
  /** The module's bytes. A Worker may not compile WebAssembly, so there it is the compiled module. */
  const shipped: Uint8Array<ArrayBuffer> | WebAssembly.Module;
  export default shipped;
}
