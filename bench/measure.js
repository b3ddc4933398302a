// What a suite needs of the harness.
export { apart } from './harness/apart.js';
export { cold, selfTimed, wholeProcess } from './harness/fresh.js';
export { fastest, race } from './harness/race.js';
export { scaled } from './harness/settings.js';
export {
  figuresHeading,
  heading,
  megabytes,
  report,
  reportFigure,
  row,
  skip,
  table,
  versions,
  wanted,
} from './harness/tables.js';
