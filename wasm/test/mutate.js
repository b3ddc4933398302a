// The mutations of the twin's fuzzer, which has no libFuzzer to make them.
import { PIECES } from './examples.js';

/** xorshift32. */
export function seededRandom(seed) {
  let state = Math.imul(seed, 2654435761) || 1;
  const below = (limit) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * limit);
  };
  return {
    below,
    pick: (choices) => choices[below(choices.length)],
    rarely: (rare, usual) => (below(6) ? usual : rare),
  };
}

// Past the scanner's window, and the length from which the checksum takes vectors.
const LONGEST_REPEAT = 70_000;

function editOnce(random, bytes, other) {
  const at = random.below(bytes.length + 1);
  const near = () => Math.min(bytes.length, at + 1 + random.below(20));
  const replace = (end, middle) => Buffer.concat([bytes.subarray(0, at), middle, bytes.subarray(end)]);
  const piece = random.pick(PIECES);
  return random.pick([
    () => replace(at, piece),
    () => replace(at + piece.length, piece),
    () => replace(near(), Buffer.of()),
    () => replace(at + 1, Buffer.of(random.below(256))),
    // A neighbour tries the edges of the ranges that vectors test for.
    () => replace(at + 1, Buffer.of(bytes[at] + random.pick([-1, 1]))),
    () => replace(at + 1, Buffer.of(random.pick(bytes))),
    () => replace(at, other.subarray(random.below(other.length))),
    // Moves what follows to another place in its vector and its block.
    () =>
      replace(
        at,
        Buffer.alloc(
          random.below(random.below(400) ? 130 : LONGEST_REPEAT),
          bytes.subarray(at, near()).toString('latin1'),
          'latin1',
        ),
      ),
  ])();
}

export function mutate(random, bytes, other) {
  let mutated = bytes;
  for (let edits = 1 + random.below(random.rarely(12, 3)); edits > 0; edits--)
    mutated = editOnce(random, mutated, other);
  return mutated;
}
