// What upserts, rejects, look-ups and syncs need. It loads on first use, so that a plain import does not wait for it.
export { checkCascades } from './cascades.js';
export { SourceKeys } from './delete-missing.js';
export { SegmentLoader } from './merge/segment-loader.js';
export { UndecidedLoader } from './merge/undecided-loader.js';
export { lookedUp } from './stages/lookup.js';
export { LookupTable } from './stages/lookup-table.js';
export { validated } from './stages/validate.js';
