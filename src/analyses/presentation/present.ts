import { indices, type NdArray, ndArray, toFloat64 } from "../../core/arrays.ts";
import { sameShape } from "../../core/geometry.ts";
import { formatNumber } from "../../core/text.ts";
import type { Result } from "../../dataset/provenance.ts";
import { analysisOf } from "../registry.ts";
import { detectorScale, type Panel, type Plot, type Presentation, scanScale, shapeFacts } from "./presentation.ts";

/** A list for each position is shown by its mean at each position, and by the mean list. */
function meansOf({ shape, data }: NdArray): { image: NdArray; curve: Float64Array } {
  const [rows, cols, length] = shape;
  const [image, curve] = [rows * cols, length].map((size) => ({
    sums: new Float64Array(size),
    counts: new Float64Array(size),
  }));
  for (let at = 0; at < data.length; at++) {
    const value = Number(data[at]);
    if (!Number.isFinite(value)) continue;
    image.sums[Math.floor(at / length)] += value;
    image.counts[Math.floor(at / length)]++;
    curve.sums[at % length] += value;
    curve.counts[at % length]++;
  }
  const [ofImage, ofCurve] = [image, curve].map(({ sums, counts }) => sums.map((sum, at) => sum / counts[at]));
  return { image: ndArray("float64", [rows, cols], ofImage), curve: ofCurve };
}

function plotOf(name: string, title: string, y: Float64Array): Plot {
  return { name, title, x: { label: "Index" }, y: { label: name }, series: [{ x: indices(y.length), y }] };
}

/** For a result of the user's own, or of a later stemkit: its plain values, and its real images and curves. */
export function presentAsData(result: Result): Presentation {
  const { scanShape = [], detectorShape = [] } = result.source;
  const real = Object.entries(result.arrays).filter(
    (entry): entry is [string, NdArray] => Boolean(entry[1]?.data.length) && entry[1]?.dtype !== "complex64",
  );
  const single = real
    .filter(([, { shape }]) => shape.length === 0)
    .map(([name, { data }]) => [name, Number(data[0])] as const);
  const facts = [...Object.entries(result.results), ...single]
    .filter(([, value]) => ["number", "string", "boolean"].includes(typeof value))
    .map(([label, value]) => ({ label, value: typeof value === "number" ? formatNumber(value, 5) : String(value) }));
  function panelOf(name: string, title: string, array: NdArray): Panel {
    const onScan = sameShape(array.shape, scanShape);
    // Where the two shapes are the same, an image could be either.
    const known = onScan !== sameShape(array.shape, detectorShape);
    const scale = onScan ? scanScale(result) : detectorScale(result, undefined);
    return { name, array, title, scale: known ? scale : { size: [1, 1], unit: "px" } };
  }
  const panels: Panel[] = [];
  const plots: Plot[] = [];
  for (const [name, array] of real) {
    if (array.shape.length === 1) plots.push(plotOf(name, name, toFloat64(array.data)));
    if (array.shape.length === 2) panels.push(panelOf(name, name, array));
    if (array.shape.length !== 3 || !sameShape(array.shape.slice(0, 2), scanShape)) continue;
    const { image, curve } = meansOf(array);
    plots.push(plotOf(name, `${name}, mean over the scan`, curve));
    if (!(`${name}_mean` in result.arrays))
      panels.push(panelOf(`${name}_mean`, `${name}, mean at each position`, image));
  }
  return { title: result.operation, facts: [...shapeFacts(result), ...facts], panels, plots };
}

export async function present(result: Result): Promise<Presentation> {
  const definition = analysisOf(result);
  return definition ? (await definition.presentation()).present(result) : presentAsData(result);
}
