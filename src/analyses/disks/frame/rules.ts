// What the search of a frame is told. Its plain and native versions both take these.

/** How a frame is made ready, and how its blobs are scored. Filters are squares of odd side, about their middle value. */
export type BlobRules = {
  /** Lower values are raised to this, so that a camera's threshold makes no steps. */
  readonly floor: number;
  /** What is then taken off each pixel. It may be empty. */
  readonly dark: ArrayLike<number>;
  /** For each masked pixel: itself, four that stand in for it, and their weights. */
  readonly standIns: ArrayLike<number>;
  /** A pixel's variance is about `gain * (value + offset)`. */
  readonly gain: number;
  readonly offset: number;
  readonly bin: number;
  /** For the roots of the binned copy. It sums to 0, and its squares to 1. */
  readonly coarse: ArrayLike<number>;
  /** The noise of a score, at each of some rising levels of the roots around it. */
  readonly levels: ArrayLike<number>;
  readonly spreads: ArrayLike<number>;
  /** In units of that noise. */
  readonly coarseThreshold: number;
  /** However slight the noise, a score must be this share of its level. */
  readonly leastContrast: number;
  /** A blob that reaches further than so many bins from its top is a ring or an edge. */
  readonly mostReach: number;
};

export type Search = BlobRules & {
  /** 0 for each pixel at which no disk may be centred. */
  readonly usable: Uint8Array;
  /** 1 for disks, which are known by their rim even where they touch. 0 for spots, which must stand alone. */
  readonly hasRim: number;
  /** Either side of a disk, in any direction, its scores average less than this share of the top. Along a ring they do not. */
  readonly mostShoulder: number;
  /** Like `coarse`, for the frame itself. The next three have its size. */
  readonly edge: ArrayLike<number>;
  /** How much stronger the edge is on one side than on the other, down and across. */
  readonly shadeDown: ArrayLike<number>;
  readonly shadeAcross: ArrayLike<number>;
  /** The counts in a disk, less their background. */
  readonly counts: ArrayLike<number>;
  /** Neighbours that touch a disk pass for its background, so it has at least this many counts for its edge's response. */
  readonly leastCounts: number;
  /** The variance of the edge's response, over what the scores' noise foretells. A camera's blur lowers it. */
  readonly edgeNoise: number;
  /** Two disks within so many radii point to a third, which may have a rim but no blob. */
  readonly touchingRadii: number;
  /** In standard deviations of that noise. */
  readonly edgeThreshold: number;
  readonly mostSteps: number;
  /** Heights that are so many pixels apart cannot miss a rim's peak. */
  readonly scanStep: number;
  /** Both as shares of the edge's response. */
  readonly leastCurvature: number;
  readonly mostShade: number;
  /** An even disk shows a shade too where it lies beside the pixel: this much for the slope of the edge's response there. */
  readonly shadePerSlope: number;
  /** How far a shade of 1 pulls the response toward the bright side. */
  readonly shadePullPx: number;
  /** The error of a disk that is one standard deviation strong. */
  readonly unitErrorPx: number;
  /** The error that uneven light gives a blob's middle, as a share of the radius. */
  readonly middleShading: number;
  /** A pixel is an X-ray's if no neighbour has this share of its signal. 0 where spots are as small as that. */
  readonly leastNeighbour: number;
  /** Of the template, at half its height. Of two disks that are closer, the surer stays. */
  readonly radiusPx: number;
};

/** The same for every search. The native version is given them with the rest. */
export const FIXED = {
  /** Counts that are added before the root, so that it is not infinitely steep where a bin is empty. */
  rootOffset: 0.125,
  /** The noise is taken to be that of at least this many electrons a pixel, so that a lone count on nothing is no disk. */
  leastLevel: 0.05,
  /** A blob is outlined at about half its score, or so far below its top that noise cannot cut a ring into pieces. */
  outlineShare: 0.55,
  outlineSigmas: 3,
  leastOutlineShare: 0.3,
  /** The error of a blob's middle at one standard deviation, as a share of the radius. */
  middleNoise: 1,
  /** The share of the correction for shade that counts as an error of the place. */
  unsurePull: 0.25,
  /** A blob of so many thresholds is no noise. Its rim's peak has so many times the least curvature, and a side peak has less. */
  clearThresholds: 2,
  trueCurvature: 2.75,
  /** Two disks that are closer than so many radii are no neighbours on a lattice. */
  sameRadii: 1.5,
  /** In radii: the room that a dim disk needs from bright ones, and how far apart two may be that touch it on opposite sides. */
  roomRadii: 1.8,
  straddlingRadii: 5.2,
  /** A rim that lies this close to where two neighbours point needs only so many thresholds, as few such places are tried. */
  foretoldPx: 1.5,
  foretoldThresholds: 1.2,
  newtonSteps: 3,
} as const;

/** Row, column, intensity, and the error of the place in pixels. */
export const FOUND_VALUES = 4;
export const STAND_IN_VALUES = 9;

export function reachOf(filter: ArrayLike<number>): number {
  return (Math.sqrt(filter.length) - 1) / 2;
}

/** Between the levels it is interpolated, and beyond them it stays. */
export function spreadAt({ levels, spreads }: Pick<BlobRules, "levels" | "spreads">, level: number): number {
  let above = 0;
  while (above < levels.length && levels[above] <= level) above++;
  if (above === 0 || above === levels.length) return spreads[Math.max(0, above - 1)];
  const share = (level - levels[above - 1]) / (levels[above] - levels[above - 1]);
  return spreads[above - 1] + share * (spreads[above] - spreads[above - 1]);
}
