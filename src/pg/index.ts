export { type NodePostgresClient, wrap } from './wrap.js';
