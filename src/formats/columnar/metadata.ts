// Parses the JSON in which pandas and Spark describe their columns, among a file's metadata.

export const isRecord = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && !!value;

/** A value that is not JSON is ignored, since any program may use the same key. */
export function parsedMetadata(json: string | undefined): Record<string, unknown> {
  try {
    return { ...JSON.parse(json ?? '{}') };
  } catch {
    return {};
  }
}
