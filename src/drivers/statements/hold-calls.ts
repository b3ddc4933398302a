type Method = (...given: unknown[]) => unknown;

/**
 * Makes calls of these methods, on this one object, wait until the returned function is called. A statement of the
 * caller's that came between ours would be undone with our savepoint, or committed with our transaction.
 */
export function holdCalls(
  target: object,
  names: readonly string[],
  mayPass: (first: unknown) => boolean = () => false,
): () => void {
  const methods = target as Record<string, Method | undefined>;
  let held: (() => void)[] | undefined = [];
  const restorers = names.map((name) => {
    const method = methods[name] as Method;
    const isOwn = Object.hasOwn(target, name);
    methods[name] = (...given) => {
      const call = () => method.apply(target, given);
      // The caller may have kept a reference to this wrapper, and call it after the hold has ended.
      if (!held || mayPass(given[0])) return call();
      return new Promise((resolve) => held?.push(() => resolve((async () => call())())));
    };
    return () => (isOwn ? Reflect.set(target, name, method) : Reflect.deleteProperty(target, name));
  });
  return () => {
    const calls = held ?? [];
    held = undefined;
    for (const step of [...restorers, ...calls]) step();
  };
}
