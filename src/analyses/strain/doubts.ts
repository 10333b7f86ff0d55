// Whether strain maps can be used as they are.
import { area, shapeOfRegion } from "../../core/geometry.ts";
import { plural } from "../../core/text.ts";
import { SPOT_RADIUS_PX } from "../disks/filters.ts";
import { distortionOf, turnDeg } from "./deformation.ts";
import { type Lattice, shortestPx } from "./fit.ts";
import { GRAIN_TURN_DEG } from "./grains.ts";
import type { StrainOptions } from "./options.ts";
import type { Grain } from "./references.ts";

export interface Evidence {
  readonly lattice: Lattice;
  readonly grains: readonly Grain[];
  readonly radiusPx: number;
  /** How many positions there are, how many have a strain, and how many make the reference. */
  readonly positions: number;
  readonly fitted: number;
  readonly inReference: number;
  readonly typicalError: number;
  /** That of the less sure of the two normal strains. */
  readonly worseError: number;
  /** Whether shaded disks made the maps rougher than their own fits allowed. */
  readonly isRough: boolean;
  /** Of a usual pattern's disks, the share on this lattice or on another. */
  explainedShare(): number;
  wanderPx(): number;
}

/** Spots that wander this far about their lattice, beyond their noise, have contrast within them. */
const SHADED_WANDER_PX = 0.12;
/** Most strains are smaller than an error of this size. */
const USELESS_ERROR = 0.01;
/** Shading that leaves this error between neighbours leaves as much again that changes slowly, and cannot be seen. */
const ROUGH_ERROR = 0.002;
/** Disks that are fewer radii apart hide a third of each other's rims. */
const LEAST_SPACING_RADII = 1.6;
/** A stretch of the camera that reads as less strain than this does no harm. */
const HARMLESS_STRAIN = 0.002;
/** With less of the reference region fitted, it does not lie on one grain. */
const REFERENCE_SHARE = { whole: 0.8, usable: 0.5 };
/** With less of a pattern's disks on the lattice, the rest are of another, or false. */
const LONE_SHARE = 0.6;

const percent = (share: number, digits = 0): string => `${(100 * share).toFixed(digits)}%`;
const said = (warnings: (string | false | undefined)[]): string[] =>
  warnings.filter((warning) => typeof warning === "string");

/** Each doubt makes the confidence low. The notes do not. */
export function judge(evidence: Evidence, options: StrainOptions): { doubts: string[]; notes: string[] } {
  const { lattice, grains, radiusPx, positions, fitted, typicalError, worseError } = evidence;
  const referenceShare = options.reference ? evidence.inReference / area(shapeOfRegion(options.reference)) : 1;
  const ofReference = `The lattice fits only ${percent(referenceShare)} of the reference region.`;
  const turned =
    options.ownReference || options.ellipse
      ? []
      : grains.filter(({ reference, tensor }) => reference && turnDeg(tensor) > GRAIN_TURN_DEG);
  const distortion = Math.max(0, ...turned.map(({ tensor }) => distortionOf(tensor)));
  const unmapped = grains.filter(({ reference }) => !reference);
  const onLattice = `Only ${percent(lattice.usualShare)} of the disks lie on the lattice`;
  const isShared = lattice.usualShare < LONE_SHARE;
  const isUnexplained = isShared && evidence.explainedShare() < (1 + lattice.usualShare) / 2;
  return {
    doubts: said([
      isUnexplained &&
        `${onLattice}, and no other lattice explains the rest. If the report's rings are smaller than the disks, give --disk or --probe.`,
      referenceShare < REFERENCE_SHARE.usable && `${ofReference} Put --reference on one grain.`,
      radiusPx < SPOT_RADIUS_PX &&
        evidence.wanderPx() > SHADED_WANDER_PX &&
        "The disks are shaded or streaked, and too small for that to be corrected, so the strain may be off by more than its error. If they were binned, bin less.",
      shortestPx(lattice.basis) < LEAST_SPACING_RADII * radiusPx &&
        "The disks overlap, which moves their rims, so the strain may be off by more than its error. A smaller semiangle would part them.",
      evidence.isRough &&
        typicalError > ROUGH_ERROR &&
        "The disks are shaded, and their rims too blurred for that to be corrected, so the strain may be off by twice its error. Use precession or a longer camera length.",
      worseError > USELESS_ERROR &&
        `The error of a strain is ${percent(worseError, 1)}, as the disks are few, faint or unevenly lit. Sum neighbouring patterns with --scan-bin, or use precession.`,
      distortion > Math.max(HARMLESS_STRAIN, typicalError) &&
        `Turned grains differ in shape from the reference by up to ${percent(distortion, 1)}, which a stretch of the camera would cause too. Give --ellipse, or --own-reference.`,
    ]),
    notes: said([
      options.rotationDeg === undefined &&
        "Without --rotation the strain is along the detector's axes, which need not be the scan's.",
      positions === 1 && "A single pattern is its own reference, so it gives a lattice but no strain.",
      referenceShare >= REFERENCE_SHARE.usable && referenceShare < REFERENCE_SHARE.whole && ofReference,
      unmapped.length > 0
        ? `The strain is NaN in ${plural(unmapped.length, "grain")} whose lattice is not the reference's. --own-reference measures each grain against itself.`
        : fitted < positions / 2 && `A lattice fits only ${percent(fitted / positions)} of the positions.`,
      isShared && !isUnexplained && `${onLattice}, so crystals overlap. For another of them, give --lattice.`,
    ]),
  };
}
