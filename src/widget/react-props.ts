// React sets no property and no listener on a custom element that it finds in a server-rendered page, and a server can
// write neither an object nor a function into HTML. But React does leave the element's props on it, and we take them from there.

const PROPERTIES = ['headers', 'connection', 'fields', 'words'];
const EVENTS = ['progress', 'error', 'complete'];

/** False while React has not come to the element, if it ever will. */
export function adoptReactProps(element: HTMLElement): boolean {
  const own = element as unknown as Record<string, unknown>;
  const key = Object.keys(element).find((name) => name.startsWith('__reactProps$'));
  if (!key) return false;
  const props = own[key] as Record<string, unknown>;
  for (const name of PROPERTIES) own[name] ??= props[name];
  for (const name of EVENTS) {
    const listener = props[`on${name}`];
    // It is the function that React would have added, so it is not added twice, and React can remove it.
    if (typeof listener === 'function') element.addEventListener(name, listener as EventListener);
  }
  return true;
}
