// npm run demo. The server stops when this process does.
import { startDemo } from './demo-site.js';

const { url, database } = await startDemo(Number(process.env.PORT ?? 0));
console.log(`The page is at ${url}\nIts table, products, is in ${database}\nCtrl-C stops both.`);
