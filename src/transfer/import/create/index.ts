// New tables and new columns. This loads on first use.
export { loadWithMoreColumns } from './add-columns.js';
export { loadNewTable } from './create.js';
