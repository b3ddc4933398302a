// The adapter's entry. It makes Connections too, so the transfers must be ready for them.
import * as main from '../index.js';
import { whole } from './whole.js';

export * from '../drivers/pg/index.js';
export { default } from '../drivers/pg/index.js';

whole.main = main;
