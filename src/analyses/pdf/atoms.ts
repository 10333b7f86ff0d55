// What a composition says of the pattern: how its atoms scatter alone, and how close they can come.
import { ELEMENTS, scatteringFactorOf } from "../../core/crystal/scattering.ts";
import { sum } from "../../core/maths.ts";
import type { Composition } from "./composition.ts";

/** In pm, from hydrogen on: B. Cordero and others, Dalton Transactions (2008) 2832-2838. They end at curium. */
const COVALENT_RADII =
  `31 28 128 96 84 76 71 66 57 58 166 141 121 111 107 105 102 106 203 176 170 160 153 139 139 132 126 124
132 122 122 120 119 120 120 116 220 195 190 175 164 154 147 146 142 139 145 144 142 139 139 138 139 140 244 215 207 204
203 201 199 198 198 196 194 192 192 189 190 187 187 175 170 162 151 144 141 136 136 132 145 146 148 140 150 150 260 221
215 206 200 196 190 187 180 169`.split(/\s/);

const NETWORK_FORMERS = "N O F Si P S Cl Ge As Se Br Sb Te I".split(" ");

/** A pair with less than this share of the scattering makes no peak to speak of. */
const LEAST_WEIGHT = 0.02;
/** The Q, in 1/Å, at which pairs are weighed: in the middle of the range that is usually measured. */
const MIDDLE_Q = 5;
/** Multiple scattering is worked out on this grid of Q, to this order. */
const STEP_Q = 0.25;
const STEPS = 140;
const ANGLES = 16;
const ORDERS = 8;

export interface Atoms {
  /** ⟨f⟩² at a Q in 1/Å. */
  squaredMean(q: number): number;
  /** ⟨f²⟩. */
  meanSquare(q: number): number;
  /** ⟨f²⟩ and its repeats, where an electron is scattered `events` times on average. */
  repeated(q: number, events: number): number;
  /** In Å, the sums of the covalent radii of the pairs that scatter enough to show. */
  readonly bonds: readonly number[];
  /** Whether most atoms form open networks, as in silica or silicon, whose first halo lies further in than a dense solid's. */
  readonly isOpen: boolean;
}

function between(table: Float64Array, q: number): number {
  const at = Math.floor(q / STEP_Q);
  return at + 1 < table.length ? table[at] + (q / STEP_Q - at) * (table[at + 1] - table[at]) : 0;
}

/** In the plane, of two round patterns. The second is scaled to a sum of 1. */
function convolved(first: Float64Array, second: Float64Array): Float64Array {
  const weights = second.map((value, at) => value * (at || 1 / 8));
  const total = ANGLES * sum(weights);
  const result = new Float64Array(STEPS);
  for (let angle = 0; angle < ANGLES; angle++) {
    const cosine = Math.cos((Math.PI * (angle + 0.5)) / ANGLES);
    for (let to = 0; to < STEPS; to++)
      for (let by = 0; by < STEPS; by++)
        result[to] +=
          (weights[by] * between(first, STEP_Q * Math.sqrt(to * to + by * by - 2 * to * by * cosine))) / total;
  }
  return result;
}

export function atomsOf(composition: Composition): Atoms {
  const kinds = Object.entries(composition).map(([element, share]) => {
    const factor = scatteringFactorOf(element);
    const radius = Number(COVALENT_RADII[ELEMENTS.indexOf(element)] ?? COVALENT_RADII.at(-1)) / 100;
    return { share, radius, factorAt: (q: number) => factor(q / (2 * Math.PI)) };
  });
  const squaredMean = (q: number): number => sum(kinds.map(({ share, factorAt }) => share * factorAt(q))) ** 2;
  const meanSquare = (q: number): number => sum(kinds.map(({ share, factorAt }) => share * factorAt(q) ** 2));
  const orders = [Float64Array.from({ length: STEPS }, (_, at) => meanSquare(at * STEP_Q)) as Float64Array];
  while (orders.length < ORDERS) orders.push(convolved(orders[orders.length - 1], orders[0]));
  const pairs = kinds.flatMap((a) =>
    kinds.map((b) => ({
      bond: a.radius + b.radius,
      weight: a.share * b.share * a.factorAt(MIDDLE_Q) * b.factorAt(MIDDLE_Q),
    })),
  );
  const least = Math.min(LEAST_WEIGHT * squaredMean(MIDDLE_Q), Math.max(...pairs.map(({ weight }) => weight)));
  return {
    squaredMean,
    meanSquare,
    repeated(q, events) {
      let level = meanSquare(q);
      for (let order = 2, chance = events / 2; order <= ORDERS; chance *= events / ++order)
        level += chance * between(orders[order - 1], q);
      return level;
    },
    bonds: pairs.filter(({ weight }) => weight >= least).map(({ bond }) => bond),
    isOpen: sum(NETWORK_FORMERS.map((element) => composition[element] ?? 0)) > 0.5,
  };
}
