// Makes the element work in a page that React renders on the server.
//
// React sets no property and no listener on a custom element that it hydrates, and HTML can carry neither objects nor
// functions. But React does leave the props on the element, and we take them from there.

const PROPERTIES = ['headers', 'connection', 'fields', 'words'];
const EVENTS = ['progress', 'error', 'complete'];

/** Returns false if React has not hydrated the element, which it may never do. */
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
