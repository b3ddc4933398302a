// A row may refer to one further down the source. That is fine within one statement, since foreign keys are checked
// when it ends, but we may have to cut a pass into several. So the rows are put in an order that can be cut anywhere:
// parents before their children, and otherwise as the source has them.
//
//   rows 1→3, 2, 3, 4→5, 5→4   become   3, 1, 2, (4, 5)
//
// Rows that refer to each other are a cycle, and stay together. This is Tarjan's algorithm.
import type { ReferenceGroup } from './check.js';

export interface Order {
  rows: Int32Array;
  /** From the place where a cycle starts to the place after it. */
  cycles: Map<number, number>;
}

export function parentsFirst(rows: Int32Array, referenceGroups: readonly ReferenceGroup[]): Order {
  const cycles: Order['cycles'] = new Map();
  if (referenceGroups.length === 0) return { rows, cycles };
  const nodes = new Map(Array.from(rows, (n) => [n, { n, parents: [] as number[], rank: 0, low: 0 }]));
  type Node = NonNullable<ReturnType<typeof nodes.get>>;
  for (const { parents, children } of referenceGroups) {
    const parent = parents.findLast((n) => nodes.has(n));
    if (parent !== undefined) for (const n of children) nodes.get(n)?.parents.push(parent);
  }
  const ordered: number[] = [];
  // A row's place in `open`, from 1, is its rank. `low` is the least rank that it can reach.
  const open: Node[] = [];
  const path: Node[] = [];
  const enter = (node: Node) => {
    node.rank = node.low = open.push(node);
    path.push(node);
  };
  for (const root of nodes.values()) {
    if (root.rank === 0) enter(root);
    for (let node = path.at(-1); node; node = path.at(-1)) {
      const parent = nodes.get(node.parents.at(-1) ?? -1);
      if (parent?.rank === 0) {
        enter(parent);
      } else if (parent) {
        node.low = Math.min(node.low, parent.low);
        node.parents.pop();
      } else {
        path.pop();
        if (node.low !== node.rank) continue;
        const members = open.splice(node.rank - 1).sort((a, b) => a.n - b.n);
        if (members.length > 1) cycles.set(ordered.length, ordered.length + members.length);
        for (const member of members) {
          member.low = Infinity;
          ordered.push(member.n);
        }
      }
    }
  }
  return { rows: Int32Array.from(ordered), cycles };
}
