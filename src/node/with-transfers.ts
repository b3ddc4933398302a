import * as main from '../index.js';
import { whole } from './whole.js';

/** An adapter's `wrap` makes Connections too, so the transfers that cannot wait to be loaded must be ready for them. */
export const withTransfers =
  <Handle, Made>(wrap: (handle: Handle) => Made) =>
  (handle: Handle): Made => {
    whole.main ??= main;
    return wrap(handle);
  };
