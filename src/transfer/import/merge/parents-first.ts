// A row may refer to one further down the source. That is fine within one statement, since foreign keys
// are checked when it ends, but we may have to cut a segment into several. So the rows are put in an
// order that can be cut anywhere: parents before their children, and otherwise as the source has them.
//
//   rows 1→3, 2, 3, 4→5, 5→4   become   3, 1, 2, (4, 5)
//
// Rows that refer to each other are a ring, and stay together. This is Tarjan's algorithm.
import { type Findings, NONE } from './findings.js';
import type { Row } from './segment.js';

export interface Order {
  rows: readonly Row[];
  /** From the place where a ring starts to the place after it. */
  rings: Map<number, number>;
}

/** For each kind of dependency, the row that each row must follow. */
function dependencies({ keys, update, parents }: Findings): Int32Array[] {
  // Which row of a key wins depends on their order, so each follows the one before.
  const previous = [...keys, ...(update ? [update.key] : [])].map(({ first }) => {
    const latest = first.map(() => NONE);
    return first.map((group, n) => {
      const before = latest[group] as number;
      latest[group] = n;
      return before;
    });
  });
  // Any of the rows that offer a value may be the first good one, so a child follows the last.
  const lastParents = parents.flatMap(({ kin, lacking }) => {
    if (!kin) return [];
    const last = kin.offers.map(() => NONE);
    kin.offers.forEach((value, n) => {
      if (value !== NONE) last[value] = n;
    });
    return [kin.refers.map((value, n) => (value === NONE || !lacking[n] ? NONE : (last[value] as number)))];
  });
  return [...previous, ...lastParents];
}

export function parentsFirst(rows: readonly Row[], findings: Findings): Order {
  const rings: Order['rings'] = new Map();
  if (!findings.parents.some(({ kin }) => kin)) return { rows, rings };
  const edges = dependencies(findings);
  const ordered: Row[] = [];
  // A row's place in `open`, from 1, is its rank. `low` is the least rank that it can reach.
  const [rank, low, nextEdge] = [0, 0, 0].map(() => new Int32Array(rows.length)) as [
    Int32Array,
    Int32Array,
    Int32Array,
  ];
  const open: number[] = [];
  const path: number[] = [];
  const enter = (n: number) => {
    rank[n] = open.push(n);
    low[n] = open.length;
    path.push(n);
  };
  for (const root of rows) {
    if (rank[root.n] === 0) enter(root.n);
    for (let n = path.at(-1); n !== undefined; n = path.at(-1)) {
      const other = edges[nextEdge[n] as number]?.[n];
      if (other !== undefined && other !== NONE && rank[other] === 0) {
        enter(other);
      } else if (other !== undefined) {
        if (other !== NONE) low[n] = Math.min(low[n] as number, low[other] as number);
        (nextEdge[n] as number)++;
      } else {
        path.pop();
        if (low[n] !== rank[n]) continue;
        const members = open.splice((rank[n] as number) - 1).sort((a, b) => a - b);
        if (members.length > 1) rings.set(ordered.length, ordered.length + members.length);
        for (const member of members) {
          low[member] = rows.length + 1;
          ordered.push(rows[member] as Row);
        }
      }
    }
  }
  return { rows: ordered, rings };
}
