import type { NdArray } from "../../core/arrays.ts";
import type { Result } from "../../dataset/provenance.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import type { DetectorFindings } from "../../instrument/detector/record.ts";
import type { Confidence } from "../../instrument/dpc/polarity.ts";
import type { Corrections } from "../../instrument/geometry/geometry.ts";
import type { describeSetting } from "../../instrument/probe/setting.ts";
import type { Images, ScanShape } from "./finish/finish.ts";
import type { Verdict } from "./finish/judge.ts";
import type { Sounding } from "./slab/sounding.ts";

/** The aberrations and the orientation are those that the iteration started from. */
type Probe = Omit<ReturnType<typeof describeSetting>, "depthNm" | "tiltMrad">;

type Findings = Probe &
  Partial<Verdict> &
  Pick<ReturnType<typeof describeSetting>, "tiltMrad"> & {
    /** In the start and in the result. `low` comes with a warning that says what would settle it. */
    readonly confidence: Confidence;
    readonly disk: Disk;
    /** Absent in a bundle from before the detector was measured. */
    readonly detector?: DetectorFindings;
    readonly corrected?: Corrections;
    /** The parameters of the start that were fitted. */
    readonly fitted: readonly string[];
    /** If the fit was in doubt: each start that was tried, and where it led. */
    readonly trials?: readonly (Probe & { readonly loss: number; readonly skewness: number })[];
    /** As given or found. It is 0 for one slice. */
    readonly thicknessNm: number;
    /** These two are absent in a bundle from before the scan's shape was refined. */
    readonly depthResolutionNm?: number;
    readonly scan?: ScanShape;
    /** Absent if the patterns were too faint for a slab to be fitted, or none fitted them. */
    readonly sounding?: Sounding;
    readonly pixelAngstrom: number;
    readonly iterations: number;
    /** Each mode's share of the intensity, largest first. */
    readonly modeShares: readonly number[];
    /** How far the positions lie from a regular grid, as a root mean square. */
    readonly correctionAngstrom: number;
    /** The period at which the filter against noise passes half. Absent if it passes more everywhere. */
    readonly cutoffAngstrom?: number;
    readonly resolution?: { readonly angstrom: number; readonly isAtPixelLimit: boolean };
  };

interface Arrays extends Images {
  /** Of each pass, for each electron. */
  readonly loss: NdArray<"float64">;
  readonly mean_dp: NdArray<"float64">;
  /** For each ring: its frequency in 1/angstrom, the correlation, and the half-bit threshold. */
  readonly frc?: NdArray<"float64">;
}

export type PtychoResult = Result<"ptycho", Findings, Pick<Arrays, keyof Arrays>>;
