import { kindOf } from "../../core/options.ts";
import { DISK_KIND } from "../../instrument/options.ts";
import { defineAnalysis, FITTED } from "../definition.ts";
import { PDF_OPTIONS, type PdfOptions } from "./options.ts";
import type { PdfResult } from "./result.ts";

export type { PdfOptions, PdfResult };

/** The structure factor and the pair distribution function of a glass or a powder, and the distances between its atoms. */
export const pdf = defineAnalysis<typeof PDF_OPTIONS, PdfResult>({
  name: "pdf",
  summary: "measure the pair distribution function of a glass or a powder, and the distances between its atoms",
  options: PDF_OPTIONS,
  needsOneOf: ["composition"],
  stored: {
    arrays: [
      "r_angstrom",
      "reduced_pdf",
      "reduced_pdf_error",
      "q_per_angstrom",
      "structure_factor",
      "intensity",
      "background",
      "mean_dp",
    ],
    results: { disk: DISK_KIND, peaks: kindOf("a list", Array.isArray) },
  },
  thumbnails: ["mean_dp", "first_distance"],
  gates: { "*": FITTED },
  tab: { title: "Pair distribution", group: "Materials", place: 13, takesClass: true, startsOnPlot: true },
  computation: () => import("./pdf.ts"),
  presentation: () => import("./present.ts"),
});
