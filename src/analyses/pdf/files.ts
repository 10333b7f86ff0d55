// The curves as text, for other programs: .gr as PDFgui reads it, and CSV.
import type { NdArray } from "../../core/arrays.ts";
import type { PdfResult } from "./result.ts";

type Column = readonly [name: string, values: ArrayLike<number>];

const cell = (value: number): string => (Number.isFinite(value) ? String(Number(value.toPrecision(7))) : "");

function linesOf(columns: readonly ArrayLike<number>[], separator: string): string {
  return Array.from(columns[0], (_, row) => `${columns.map((values) => cell(values[row])).join(separator)}\n`).join("");
}

function csv(columns: readonly Column[]): string {
  return `${columns.map(([name]) => name).join(",")}\n${linesOf(
    columns.map(([, values]) => values),
    ",",
  )}`;
}

/** Each class's row of an array. */
export function classColumns({ results }: PdfResult, array: NdArray<"float64"> | undefined): Column[] {
  if (!array) return [];
  const length = array.shape[1];
  return (results.classes ?? []).map(({ label }, at) => [
    `class_${label}`,
    array.data.subarray(at * length, (at + 1) * length),
  ]);
}

export function filesOf(result: PdfResult): Record<string, string> {
  const { arrays, results } = result;
  const r = arrays.r_angstrom.data;
  const formula = Object.entries(results.composition).map(([element, share]) => `${element}${cell(share)}`);
  const header = `# Electron diffraction, with Lorch's window, by stemkit
# composition = ${formula.join(" ")}
# qmin = ${cell(results.qRange[0])}
# qmax = ${cell(results.qRange[1])}
#### start data
#S 1
`;
  // PDFgui passes over a column of errors that has a zero, as there is at r = 0.
  const withErrors = [r, arrays.reduced_pdf.data, r.map(() => 0), arrays.reduced_pdf_error.data].map((values) =>
    values.subarray(1),
  );
  const named = (...names: (keyof PdfResult["arrays"])[]): Column[] =>
    names.map((name) => [name, arrays[name]?.data ?? []]);
  const ofClasses = classColumns(result, arrays.class_reduced_pdf);
  const peaks = [{ label: "all", peaks: results.peaks }, ...(results.classes ?? [])].flatMap(({ label, peaks: own }) =>
    own.map(
      (peak) =>
        `${label},${[peak.distanceAngstrom, peak.errorAngstrom, peak.noiseAngstrom, peak.height].map(cell).join(",")}\n`,
    ),
  );
  return {
    "pdf.gr": `${header}#L r G dr dG\n${linesOf(withErrors, " ")}`,
    ...Object.fromEntries(
      ofClasses
        .filter(([, values]) => Number.isFinite(values[0]))
        .map(([name, values]) => [`${name}.gr`, `${header}#L r G\n${linesOf([r, values], " ")}`]),
    ),
    "pdf.csv": csv([...named("r_angstrom", "reduced_pdf", "reduced_pdf_error"), ...ofClasses]),
    "structure_factor.csv": csv([
      ...named("q_per_angstrom", "structure_factor", "intensity", "background"),
      ...classColumns(result, arrays.class_structure_factor),
    ]),
    "peaks.csv": `class,distance_angstrom,error_angstrom,noise_angstrom,height\n${peaks.join("")}`,
  };
}
