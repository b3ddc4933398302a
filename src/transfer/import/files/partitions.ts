const HIVE_NULL = '__HIVE_DEFAULT_PARTITION__';

/** A % that begins no escape stands for itself. */
const decoded = (text: string) =>
  text.replace(/(%[\da-f]{2})+/gi, (escapes) => {
    try {
      return decodeURIComponent(escapes);
    } catch {
      return escapes;
    }
  });

/**
 * The Hive partition values in a file's path, from folders such as `region=north`. If a key repeats, the inner folder
 * wins.
 */
export function partitionsOf(name: string): Map<string, string | null> {
  const path = /^[a-z][a-z\d+.-]+:\/\//i.test(name) ? name.replace(/[?#].*/s, '') : name;
  const folders = path.split(/[/\\]/).slice(0, -1);
  return new Map(
    folders.flatMap((folder) => {
      const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(folder) ?? [];
      return key ? [[decoded(key), value === HIVE_NULL || value === '' ? null : decoded(value)] as const] : [];
    }),
  );
}
