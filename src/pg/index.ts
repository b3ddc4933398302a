export type { Connection } from '../wire/connection.js';
