// The verdicts for rows that refer to each other. They are good together unless one of them is bad,
// and then so is each row that needs it, and each row that needs one of those.
import type { ParentFindings } from './findings.js';
import type { Ledger, Verdict } from './ledger.js';
import type { Row } from './segment.js';

interface Family {
  /** How many rows may yet store this value. */
  offers: number;
  children: Row[];
}

export interface Ring {
  rows: readonly Row[];
  keys: readonly ParentFindings[];
  /** Rows that the server has refused, or that it has made wait. */
  isOut(row: Row): boolean;
  /** The server has confirmed that a parent is missing, so the rest follows without asking. */
  isBroken: boolean;
}

/** The rows that are left without a parent. It leaves the ledger as it was. */
export function findOrphans(ledger: Ledger, { rows, keys, isOut, isBroken }: Ring): Map<Row, Verdict> {
  const orphans = new Map<Row, Verdict>();
  const candidates = rows.filter((row) => !isOut(row));
  const families = keys.map(({ kin, lacking }) => {
    const byValue = new Map<number | undefined, Family>();
    for (const { n } of candidates) {
      const family = byValue.get(kin?.offers[n]) ?? { offers: 0, children: [] };
      byValue.set(kin?.offers[n], family);
      family.offers++;
    }
    for (const row of candidates) if (lacking[row.n]) byValue.get(kin?.refers[row.n])?.children.push(row);
    return byValue;
  });
  const verdictOf = (key: ParentFindings): Verdict | undefined => {
    const verdict = ledger.orphaned(key);
    return isBroken && verdict?.is !== 'waiting' ? { is: 'bad', breach: key.breach } : verdict;
  };

  // A row that drops out may leave its key to a later one, so we play the ring again until nothing changes.
  for (let known = -1; known < orphans.size; ) {
    known = orphans.size;
    const mark = ledger.mark;
    const good = candidates.filter((row) => {
      const own = ledger.verdict(row, true);
      const verdict = own.is === 'good' ? (orphans.get(row) ?? own) : own;
      ledger.record(row, verdict);
      return verdict.is === 'good';
    });
    const lost = good.flatMap((row) =>
      keys.filter((key) => ledger.lacksParent(key, row.n)).map((key): [Row, ParentFindings] => [row, key]),
    );
    ledger.undo(mark);

    // The list grows as we go, which takes a long chain in one pass.
    for (const [row, key] of lost) {
      const verdict = !orphans.has(row) && verdictOf(key);
      if (!verdict) continue;
      orphans.set(row, verdict);
      if (verdict.is === 'good') continue;
      keys.forEach((other, index) => {
        const family = families[index]?.get(other.kin?.offers[row.n]) as Family;
        if (--family.offers === 0) for (const child of family.children) lost.push([child, other]);
      });
    }
  }
  return orphans;
}
