/** A copy without `undefined` fields, which would overwrite other options when spread over them. */
export const withoutUndefined = <T extends object>(object: T | undefined, except: readonly string[] = []): T =>
  Object.fromEntries(
    Object.entries(object ?? {}).filter(([name, value]) => value !== undefined && !except.includes(name)),
  ) as T;

/** Whether it is an instance of a class. A plain object's prototype, in any realm, has no prototype itself. */
export const isInstance = (row: object): boolean =>
  !!Object.getPrototypeOf(Object.getPrototypeOf(row) ?? Object.prototype);

/** `NoInfer`, which TypeScript has only from 5.4. */
export type NoInference<T> = [T][T extends unknown ? 0 : never];
