// The `#temporary-file` import picks this file where a runtime has no files, as in a page or a Worker.

/** The file is unlinked once it is open, so nothing is left behind however the program ends. */
export interface TemporaryFile {
  write(bytes: Uint8Array, at: number): Promise<void>;
  /** Fills `into`. */
  read(into: Uint8Array, at: number): Promise<void>;
  close(): Promise<void>;
}

export const temporaryFileIfAllowed = async (): Promise<TemporaryFile | undefined> => undefined;
