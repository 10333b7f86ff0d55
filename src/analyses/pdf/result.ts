import type { NdArray } from "../../core/arrays.ts";
import type { Result } from "../../dataset/provenance.ts";
import type { DetectorFindings } from "../../instrument/detector/record.ts";
import type { Confidence } from "../../instrument/dpc/polarity.ts";
import type { PixelFindings } from "../radial/findings.ts";
import type { RingGeometry } from "../radial/geometry.ts";
import type { Composition } from "./composition.ts";

/** A maximum of G(r). */
export interface Peak {
  readonly distanceAngstrom: number;
  /** A standard error, from the noise, the range's end, the background and any calibration that was measured here. */
  readonly errorAngstrom: number;
  /** The noise's part of that, by which to compare two results of one range. */
  readonly noiseAngstrom: number;
  /** In 1/Å². */
  readonly height: number;
}

export interface ClassFindings {
  readonly label: number;
  readonly positions: number;
  readonly confidence: Confidence;
  readonly peaks: readonly Peak[];
  /** Why the confidence is low. */
  readonly warnings: readonly string[];
}

interface PdfFindings extends RingGeometry, PixelFindings {
  readonly confidence: Confidence;
  readonly composition: Composition;
  readonly peaks: readonly Peak[];
  /** In 1/Å, with the 2π. */
  readonly qRange: readonly [least: number, most: number];
  /** The N of F(Q) = Q (I - background) / (N ⟨f⟩²). */
  readonly normalisation: number;
  /** Roughly how many times an electron is scattered elastically. */
  readonly meanFreePaths: number;
  /** In Å. G(r) was expected to be a line up to here. */
  readonly closestAngstrom: number;
  readonly classes?: readonly ClassFindings[];
  readonly detector?: DetectorFindings;
}

type Curves =
  | "r_angstrom"
  | "reduced_pdf"
  | "reduced_pdf_error"
  | "q_per_angstrom"
  | "structure_factor"
  | "intensity"
  | "background";
type Maps = `${"first" | "second"}_distance${"" | "_error"}`;

export type PdfArrays = Readonly<
  Record<Curves | "mean_dp", NdArray<"float64">> &
    Partial<Record<"class_reduced_pdf" | "class_structure_factor" | "position_r_angstrom", NdArray<"float64">>> &
    Partial<Record<Maps | "position_reduced_pdf", NdArray<"float32">>>
>;

export type PdfResult = Result<"pdf", PdfFindings, PdfArrays>;
