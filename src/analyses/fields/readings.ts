// What a deflection means. x runs along the scan's columns, y along its rows, and z along the beam.
import { combination } from "../../core/arrays.ts";
import type { Calibration } from "../../core/calibration.ts";
import type { Fourier } from "../../core/fft.ts";
import type { Pair } from "../../core/geometry.ts";
import { wavelengthAngstrom } from "../../core/optics/wavelength.ts";
import type { VectorField } from "../../instrument/dpc/center-of-mass.ts";
import { integrateAcross } from "../../instrument/dpc/integrate.ts";

type Parts<Name extends string> = `${Name}_${"row" | "col"}`;
export type ReadingName = Parts<"deflection" | "magnetic" | "electric"> | "phase" | "charge_density";

const REST_ENERGY_KEV = 510.999;
/** e / h, in microradians for each T nm and each angstrom of wavelength. */
const CHARGE_OVER_PLANCK = 24.17989;
/** The vacuum's permittivity, in elementary charges for each V nm. */
const PERMITTIVITY = 0.0552635;

const scaled = (factor: number, image: Float64Array): Float64Array => combination(factor, image, 0, image);

/** By central differences, and one-sided ones at the scan's sides. */
function divergence({ row, col }: VectorField, [rows, cols]: Pair, [downNm, acrossNm]: Pair): Float64Array {
  const out = new Float64Array(row.length);
  for (let y = 0, at = 0; y < rows; y++) {
    const [above, below] = [Number(y > 0), Number(y < rows - 1)];
    for (let x = 0; x < cols; x++, at++) {
      const [left, right] = [Number(x > 0), Number(x < cols - 1)];
      out[at] =
        (row[at + below * cols] - row[at - above * cols]) / (Math.max(1, above + below) * downNm) +
        (col[at + right] - col[at - left]) / (Math.max(1, left + right) * acrossNm);
    }
  }
  return out;
}

/** As many as the calibration allows. `shift` is in pixels along the scan's axes, and has no gaps. */
export function readingsOf(
  shift: VectorField,
  shape: Pair,
  pixelMicrorad: number | undefined,
  { voltageKv, stepAngstrom }: Calibration,
  thicknessNm: number,
  fourier: Fourier,
): Partial<Record<ReadingName, Float64Array>> {
  if (!pixelMicrorad) return {};
  const [row, col] = [shift.row, shift.col].map((part) => scaled(pixelMicrorad, part));
  const angles = { deflection_row: row, deflection_col: col };
  if (!voltageKv) return angles;
  const kv = voltageKv.value;
  const wavelength = wavelengthAngstrom(kv);
  const perTesla = CHARGE_OVER_PLANCK * wavelength * thicknessNm;
  const perVolt = ((1e3 / kv) * (REST_ENERGY_KEV + kv) * thicknessNm) / (2 * REST_ENERGY_KEV + kv);
  const electric = { row: scaled(-1 / perVolt, row), col: scaled(-1 / perVolt, col) };
  const strengths = {
    ...angles,
    magnetic_row: scaled(1 / perTesla, col),
    magnetic_col: scaled(-1 / perTesla, row),
    electric_row: electric.row,
    electric_col: electric.col,
  };
  if (!stepAngstrom) return strengths;
  const [down, across] = stepAngstrom.value;
  const integral = integrateAcross({ row, col }, shape, across / down, fourier);
  return {
    ...strengths,
    phase: scaled((2e-6 * Math.PI * down) / wavelength, integral),
    charge_density: scaled(PERMITTIVITY, divergence(electric, shape, [down / 10, across / 10])),
  };
}
