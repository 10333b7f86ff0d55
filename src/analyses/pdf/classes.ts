// The mean profile of each class of positions.
import { invalidOption } from "../../core/errors.ts";
import { area } from "../../core/geometry.ts";
import { sum } from "../../core/maths.ts";
import { unresolved } from "../../dataset/named-arrays.ts";
import { type Positions, placedOn, placementFor, whereOf } from "../../dataset/positions.ts";
import type { View } from "../../dataset/view.ts";
import type { Gatherer } from "./positions.ts";
import { type Profile, SETS } from "./profile.ts";

/** Each is fitted by itself, and has a line in the report. */
const MOST_CLASSES = 64;

/** The class of each of the view's positions; negative where it has none. */
export function labelsOn(view: View, classes: Positions): Int32Array {
  if (typeof classes === "string") throw unresolved("the classes", classes);
  const { region, scanBin, scanShape, positions } = view;
  const stored = { scanShape: view.acquisition.layout.shape };
  const image = whereOf(placedOn({ region, scanBin, scanShape, positions, stored }, classes));
  if (!image) throw invalidOption("--classes takes an image of the scan, with each position's class");
  const values = Float64Array.from(image.where.data, Number);
  if (values.some((value) => value % 1))
    throw invalidOption("--classes takes an image of whole numbers, and this one has fractions");
  const placed = placementFor(image, region, stored.scanShape);
  const listed = placed.positions && new Map(placed.positions.map((position, at) => [String(position), at]));
  const { rows, cols } = placed.region;
  const labels = Int32Array.from({ length: area(scanShape) }, (_, at) => {
    const [row, col] = positions?.[at] ?? [
      region.rows[0] + scanBin * Math.floor(at / scanShape[1]),
      region.cols[0] + scanBin * (at % scanShape[1]),
    ];
    if (row < rows[0] || row >= rows[1] || col < cols[0] || col >= cols[1]) return -1;
    const [down, across] = [row - rows[0], col - cols[0]].map((offset) => Math.floor(offset / placed.scanBin));
    const value = values[listed ? (listed.get(`${row},${col}`) ?? -1) : down * placed.scanShape[1] + across];
    return value >= 0 ? value : -1;
  });
  const count = new Set(labels.filter((label) => label >= 0)).size;
  if (count === 0 || count > MOST_CLASSES)
    throw invalidOption(
      `--classes takes from 1 to ${MOST_CLASSES} classes, and this image has ${count} in the selection`,
    );
  return labels;
}

export interface ClassProfile {
  readonly label: number;
  readonly positions: number;
  readonly profile: Profile;
}

/** A class's positions are dealt into sets, whose scatter gives its noise. */
export function classGatherer(whole: Profile, labels: Int32Array): Gatherer<ClassProfile[]> {
  const { q } = whole;
  const classes = new Map<number, { positions: number; sets: Float64Array[] }>();
  return {
    add(position, intensity) {
      if (labels[position] < 0) return;
      const own = classes.get(labels[position]) ?? {
        positions: 0,
        sets: Array.from({ length: SETS }, () => q.map(() => 0)),
      };
      classes.set(labels[position], own);
      const set = own.sets[own.positions++ % SETS];
      for (let i = 0; i < set.length; i++) set[i] += intensity[i];
    },
    finish: () =>
      [...classes]
        .sort(([a], [b]) => a - b)
        .map(([label, { positions, sets }]) => {
          const intensity = q.map((_, i) => sum(sets.map((set) => set[i])) / positions);
          const ofSet = (set: Float64Array): Float64Array => {
            // A set that is only brighter moves no peak.
            const share = sum(set) / sum(intensity) || 0;
            return set.map((level, i) => ((level - share * intensity[i]) / positions) * Math.sqrt(SETS / (SETS - 1)));
          };
          const ofWhole = (error: Float64Array): Float64Array =>
            error.map((own) => own * Math.sqrt(labels.length / positions));
          const errors = positions >= SETS ? sets.map(ofSet) : whole.errors.map(ofWhole);
          return { label, positions, profile: { ...whole, intensity, errors } };
        }),
  };
}
