// A process may hold the package twice, once from `import` and once from `require`. What one copy must know of the
// other's connections and errors is kept here. Node's builds define VERSION. The other builds share nothing.
declare const VERSION: string | undefined;

type Store = Record<string, unknown>;

function findStore(): Store {
  if (typeof VERSION !== 'string') return {};
  const [home, key] = [globalThis as unknown as Record<symbol, Store>, Symbol.for(`pg-copy-wasm@${VERSION}`)];
  home[key] ??= {};
  return home[key];
}

const store = findStore();

/** The value that the first copy of this version offered under the name. */
export function sharedByCopies<T>(name: string, offered: T): T {
  store[name] ??= offered;
  return store[name] as T;
}
