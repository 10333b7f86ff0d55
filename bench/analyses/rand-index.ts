// How well two ways of sorting the same things agree.

function pairsAlike(labels: readonly unknown[]): number {
  const groups = Map.groupBy(labels, (label) => label).values();
  return groups.reduce((pairs, { length }) => pairs + (length * (length - 1)) / 2, 0);
}

/** Hubert and Arabie's: 1 if they agree, and about 0 by chance. */
export function adjustedRandIndex(a: ArrayLike<number>, b: ArrayLike<number>): number {
  const [inA, inB] = [a, b].map((labels) => pairsAlike(Array.from(labels)));
  const inBoth = pairsAlike(Array.from(a, (label, at) => `${label} ${b[at]}`));
  const byChance = (inA * inB) / ((a.length * (a.length - 1)) / 2);
  return (inBoth - byChance) / ((inA + inB) / 2 - byChance);
}
