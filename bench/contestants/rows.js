// The JavaScript values that the importers of rows are given.
import { randomSource } from '../workloads.js';

export const DIMENSIONS = 1536;

export const eventValues = (json) =>
  JSON.parse(json).map(([id, device, at, note, reading, valid, price, tags]) => [
    Number(id),
    device,
    new Date(at),
    note,
    Number(reading),
    valid === 't',
    price,
    tags.slice(1, -1).split(',').map(Number),
  ]);

/** With nine decimals, as an embedding service's JSON has. */
export function embeddings(count) {
  const random = randomSource();
  return Array.from({ length: count }, (_, index) => {
    const vector = [];
    for (let i = 0; i < DIMENSIONS; i++) vector.push((random(2e8) - 1e8) / 1e9);
    return [index + 1, vector];
  });
}
