// Options that several analyses take.
import { invalidOption } from "../core/errors.ts";
import type { Pair, Region } from "../core/geometry.ts";
import type { Aberrations } from "../core/optics/aberrations.ts";
import {
  choice,
  commaAdvice,
  group,
  isPair,
  isRecord,
  type Kind,
  kindOf,
  numberIn,
  type OptionsOf,
  type OptionTable,
  pairIn,
  recordOf,
  SWITCH,
  whole,
} from "../core/options.ts";
import { isEllipse } from "../dataset/options.ts";
import type { Disk } from "./beam/bands.ts";
import type { Ellipse } from "./beam/outline.ts";

export const DISK_KIND: Kind<Disk> = kindOf(
  "a row, a col and a radiusPx above 0",
  (disk) => isRecord(disk) && [disk.row, disk.col, disk.radiusPx].every(Number.isFinite) && Number(disk.radiusPx) > 0,
);
export const ABERRATIONS_KIND: Kind<Aberrations> = recordOf(
  "finite numbers by name, in nm and radians",
  Number.isFinite,
);

const MOST_PAIRS = 64;

export const PAIRS: Kind<readonly Pair[]> = kindOf(
  `a list of up to ${MOST_PAIRS} pairs of numbers`,
  (pairs) => Array.isArray(pairs) && pairs.length <= MOST_PAIRS && pairs.every(isPair),
);
export const REGION: Kind<Region> = kindOf(
  "rows and cols, each a start and an end",
  (region) => isRecord(region) && isPair(region.rows) && isPair(region.cols),
);

/** As many numbers as `form` has parts between its commas. */
export function numbersFor(flag: string, form: string, text: string): number[] {
  const parts = text
    .replace(/[−–]/g, "-")
    .replace(/[()[\]]/g, "")
    .split(",");
  const numbers = parts.map((part) => (part.trim() === "" ? Number.NaN : Number(part)));
  // Only a fraction begins as the second part of 1,05 does.
  const hasFraction = /\d,0\d/.test(text);
  if (!hasFraction && numbers.length === form.split(",").length && numbers.every(Number.isFinite)) return numbers;
  throw invalidOption(`${flag} takes the numbers ${form}, not ${text}${commaAdvice(text)}`);
}

/** For a flag that may be repeated. */
export function addPair(flag: string, form: string): (text: string, earlier?: readonly Pair[]) => Pair[] {
  return (text, earlier = []) => {
    const [first, second] = numbersFor(flag, form, text);
    return [...earlier, [first, second]];
  };
}

export const ELLIPSE = {
  ellipse: {
    kind: kindOf<Ellipse>("a stretch from 1 to 3, and an angleDeg", isEllipse),
    flag: "--ellipse <STRETCH,DEG>",
    parse(text: string): Ellipse {
      const [stretch, angleDeg] = numbersFor("--ellipse", "STRETCH,DEG", text);
      return { stretch, angleDeg };
    },
    help: "the patterns' elliptical distortion, as the long axis over the short and the long axis's angle; 1,0 means none (default: measured)",
  },
} as const satisfies OptionTable;

export const DISK = {
  disk: {
    kind: DISK_KIND,
    flag: "--disk <ROW,COL,RADIUS>",
    parse: "disk",
    help: "the centre and radius of the bright-field disk, in pixels after any crop and bin (default: measured)",
  },
} as const satisfies OptionTable;

export const GEOMETRY = {
  ...DISK,
  descan: {
    kind: SWITCH,
    flag: "--descan",
    help: "correct for the disk's wandering as the probe moves (default: only if it is seen to wander)",
    negated: "do not correct for the disk's wandering",
  },
} as const satisfies OptionTable;

export const ORIENTATION = {
  rotationDeg: {
    kind: numberIn("degrees"),
    flag: "--rotation <DEG>",
    parse: "degrees",
    help: "the scan rotation, which is the angle from the detector's axes to the scan's (default: measured)",
  },
  transposed: {
    kind: SWITCH,
    flag: "--transpose",
    help: "swap the detector's rows and columns before rotating (default: measured)",
    negated: "do not swap the detector's rows and columns, even if the data suggests it",
  },
} as const satisfies OptionTable;

export const PROBE = {
  aberrations: {
    kind: ABERRATIONS_KIND,
    flag: "--aberrations <LIST>",
    parse: "aberrations",
    help: "the probe's aberrations, with C in nm and phi in radians, such as C10=-4,C12=1.5,phi12=0.5",
  },
  depthNm: {
    kind: numberIn("nm", 0),
    flag: "--depth <NM>",
    parse: "nm",
    help: "the specimen's thickness; C10 then refers to the middle of the specimen",
  },
  tiltMrad: {
    kind: pairIn("mrad"),
    flag: "--tilt <ROW,COL>",
    parse: "mradPair",
    help: "how far the atomic columns are tilted from the beam, in mrad; it needs a depth",
  },
  ...ORIENTATION,
} as const satisfies OptionTable;

export const UPSAMPLINGS: readonly number[] = [1, 2, 3, 4, 8];

export const UPSAMPLE = {
  upsample: {
    kind: choice(UPSAMPLINGS),
    flag: "--upsample <N>",
    parse: "number",
    help: "how many pixels of the result to make for each scan step (default: 1)",
  },
} as const satisfies OptionTable;

type Bounds = {
  readonly [Name in keyof Aberrations | "rotation" | "depth" | "tiltRow" | "tiltCol"]?: readonly [
    low: number,
    high: number,
  ];
};

const FITTING = {
  order: {
    kind: whole(1, 5),
    flag: "--fit-order <N>",
    parse: "number",
    help: "fit every aberration up to this order (default: 1, which is defocus and twofold astigmatism)",
  },
  depth: { kind: SWITCH, flag: "--fit-depth", help: "also fit the specimen's thickness" },
  tilt: {
    kind: SWITCH,
    flag: "--fit-tilt",
    help: "also fit the specimen's tilt, and its thickness unless that is given",
  },
  bounds: {
    kind: recordOf<Bounds>("a low and a high by name", isPair),
    flag: "--bounds <LIST>",
    parse: "bounds",
    help: "keep the fit within these ranges, such as C10=-20:0,rotation=10:40",
  },
  objective: {
    kind: choice(["agreement", "variance"]),
    flag: "--objective <NAME>",
    help: "what the fit optimises; variance refines the answer of agreement, and is far slower (default: agreement)",
  },
  trials: {
    kind: whole(1, 100_000),
    flag: "--trials <N>",
    parse: "number",
    help: "how many probes to try when the objective is variance (default: 200)",
  },
  seed: {
    kind: whole(0),
    flag: "--seed <N>",
    sharesFlag: true,
    help: "the seed of the random search when the objective is variance (default: 42)",
  },
} as const satisfies OptionTable;

export const FIT = {
  fit: {
    kind: group(FITTING),
    flag: "--fit",
    help: "find the defocus, astigmatism, rotation and transpose from the data; any that you give stay fixed",
  },
} as const satisfies OptionTable;

export type GeometryOptions = OptionsOf<typeof GEOMETRY>;
export type OrientationOptions = OptionsOf<typeof ORIENTATION>;
export type ProbeOptions = OptionsOf<typeof PROBE>;
export type FitOptions = OptionsOf<typeof FITTING>;
