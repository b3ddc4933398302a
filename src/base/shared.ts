// State that two copies of the package share, such as what they know of connections and errors. A process has two
// copies if it uses both `import` and `require`. Only Node's builds define VERSION. The other builds share nothing.
declare const VERSION: string | undefined;

type Store = Record<string, unknown>;

function findStore(): Store {
  if (typeof VERSION !== 'string') return {};
  const globals = globalThis as unknown as Record<symbol, Store>;
  const key = Symbol.for(`pg-copy-wasm@${VERSION}`);
  globals[key] ??= {};
  return globals[key];
}

const store = findStore();

/** The value that the first copy of this version offered under the name. */
export function sharedByCopies<T>(name: string, offered: T): T {
  store[name] ??= offered;
  return store[name] as T;
}
