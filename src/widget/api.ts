// The public types of the <pg-copy-upload> element.
import type { CopyError } from '../base/error.js';
import type { Connection } from '../drivers/connection.js';
import type { ImportResult } from '../transfer/import/options.js';
import type { Progress } from '../transfer/options.js';
import type { GatewayHeaders } from '../upload/address.js';
import type { Transport } from '../upload/dial.js';
import type { Words } from './words.js';

/** How a table's column is shown to a person. */
export interface Field {
  label?: string | undefined;
  description?: string | undefined;
  /** Other headers that mean this column. */
  aliases?: readonly string[] | undefined;
}

export interface Completion {
  result: ImportResult;
  fileName: string;
  dryRun: boolean;
}

export interface UploadSettings {
  gateway?: string | undefined;
  table?: string | undefined;
  /** `'auto'`, the default, turns to HTTP where the host has no WebSockets. */
  transport?: Transport | undefined;
  /** For the gateway's `authorize`. A function is called for each request. */
  headers?: GatewayHeaders | undefined;
  fields?: Readonly<Record<string, Field>> | undefined;
  /** Used in place of a gateway. */
  connection?: Connection | undefined;
  /** Replaces any of the language's words. */
  words?: Partial<Words> | undefined;
}

interface UploadEvents {
  progress: CustomEvent<Progress>;
  error: CustomEvent<CopyError>;
  complete: CustomEvent<Completion>;
}

export type UploadElement = UploadSettings & {
  addEventListener<Name extends keyof UploadEvents>(
    name: Name,
    listener: (event: UploadEvents[Name]) => void,
    options?: boolean | AddEventListenerOptions,
  ): void;
} & HTMLElement;

/** For JSX. React's own types are not named, so that a program without them still compiles. */
export type UploadAttributes = UploadSettings & {
  [Name in keyof UploadEvents as `on${Name}`]?: (event: UploadEvents[Name]) => void;
} & {
  ref?: { current: UploadElement | null } | ((element: UploadElement | null) => void) | null;
  key?: string | number | bigint | null;
  id?: string;
  className?: string;
  style?: object;
  lang?: string;
  hidden?: boolean;
};
