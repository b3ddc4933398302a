// Loaded on first use, since few servers still ask for MD5. Importing the library itself would bundle its other hashes.
export { md5 } from '@noble/hashes/legacy.js';
