// The layout and the constants of the matching, which its plain and tuned versions share.

/** A pattern is a row of numbers: a header, and then its spots, the innermost first. */
export const HEADER = { count: 0, pixel: 1, tolerance: 2, precession: 3, width: 4, length: 8 } as const;
/** x and y in round pixels on the specimen's axes, their error, and the intensity. */
export const SPOT_VALUES = 4;
/** The brightest so many spots of a pattern are matched. */
export const MOST_SPOTS = 96;
export const PATTERN_VALUES = HEADER.length + SPOT_VALUES * MOST_SPOTS;

/** A reflection's x, y, z and length, its coupling if it is seen and if not, all in 1/Å; and 1 for a family's first. */
export const REFLECTION_VALUES = 7;

/** Where each part of an answer lies, after the nine of its matrix. */
export const ANSWER = {
  crystal: 9,
  /** The logarithm of the likelihood, against that of a pattern of stray spots. */
  score: 10,
  /** Likewise, against a pattern that has as many spots at random. */
  evidence: 11,
  matched: 12,
  /** Of the weight of the pattern's spots. */
  explained: 13,
  /** The standard error of the tilt about its least certain axis, in radians. */
  tiltError: 14,
  /** 1 if it explains the spots that the best answer leaves. */
  isSecond: 15,
  length: 16,
} as const;

export const RULES = {
  /** Pairs are taken from the brightest spots in so many directions. */
  seedSpots: 7,
  /** A spot's weight is this, and the logarithm of its intensity over the threshold. */
  faintWeight: 0.4,
  /** Two spots fix a plane only if the sine of their angle is at least this. */
  leastSine: 0.15,
  /** A spot belongs to a reflection within so many standard errors. */
  gate: 4.5,
  /** In 1/Å: how far a spot of a rough orientation may lie from the Ewald sphere and count by half. */
  roughExcitation: 0.06,
  /** A rough orientation with less than this share of the best one's weight is not refined. */
  roughShare: 0.45,
  /** Once two pairs have each explained this share of a pattern, more would only repeat them. */
  enoughShare: 0.85,
  /** In radians: rough orientations this close refine to the same answer, and answers this close are one. */
  sameRough: 0.026,
  sameAnswer: 0.052,
  /** In radians: how far a refinement may tilt in a step, and how far off a rough orientation usually is. */
  mostStep: 0.015,
  roughTilt: 0.03,
  /** In 1/Å. Further from the Ewald sphere, no reflection of a foil is seen. */
  mostExcitation: 0.11,
  /** The chance that a spot is missing however bright it should be, as at a thickness fringe or under a beam stop. */
  vanishing: 0.05,
  /** The density of intensities that the model cannot explain, for each e-fold. */
  wild: 0.004,
  /** How many spots a pattern usually has of other grains, and from noise, which are all barely over the threshold. */
  strays: 3,
  noiseSpots: 3,
  /** So many answers are kept for a pattern. */
  kept: 4,
  /**
   * Few spots leave the turn about their brightest row open by degrees. So an answer with fewer than this, and a score
   * within this of the best, is refined again from so many turns of this many radians to either side.
   */
  fewSpots: 24,
  rollingScore: 20,
  rolls: 2,
  roll: 0.05,
  /** The rocking curve of a precessed beam is blurred by this share of its swing. */
  swingBlur: 0.15,
  /** The spots of a pattern span about so many e-folds of intensity. */
  span: 5,
  /** Rocking curves start wide, so that a reflection can cross the sphere. In 1/Å, for each step of two rounds. */
  broadenings: [0.03, 0.02, 0.012, 0.006, 0.002, 0],
};

export type Setting = typeof RULES & {
  readonly wavelength: number;
  /** Of all crystals in turn, each from the shortest. `starts` are in reflections, and end with their number. */
  readonly reflections: Float64Array;
  readonly reflectionStarts: readonly number[];
  /** For each crystal, the matrices between a reflection and its indices in the primitive cell. */
  readonly toIndices: readonly number[];
  readonly fromIndices: readonly number[];
  readonly symmetries: readonly number[];
  readonly symmetryStarts: readonly number[];
  /** The least intensity that is found, at each whole radius in pixels. It ends where spots do. */
  readonly thresholds: Float64Array;
  /** Two strips, each a normal and the least and greatest distance along it, within which a spot is on the detector. */
  readonly window: readonly number[];
  /** How many rough orientations of each crystal are refined. */
  readonly refined: number;
  /** A pair of spots that so many pairs of reflections would fit says too little to be worth trying. */
  readonly mostPairs: number;
  /** 1 to look for a second grain. */
  readonly seeksSecond: number;
};
