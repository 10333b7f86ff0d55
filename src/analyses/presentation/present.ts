import { sameShape } from "../../core/geometry.ts";
import { formatNumber } from "../../core/text.ts";
import type { Result } from "../../dataset/provenance.ts";
import { analysisOf } from "../registry.ts";
import { detectorScale, type Panel, type Presentation, scanScale, shapeFacts } from "./presentation.ts";

/** For a result of the user's own, or of a later stemkit: its plain values, and its real images. */
function presentAsData(result: Result): Presentation {
  const { scanShape = [], detectorShape = [] } = result.source;
  const facts = Object.entries(result.results)
    .filter(([, value]) => ["number", "string", "boolean"].includes(typeof value))
    .map(([label, value]) => ({ label, value: typeof value === "number" ? formatNumber(value, 5) : String(value) }));
  const panels = Object.entries(result.arrays).flatMap(([name, array]): Panel[] => {
    if (array?.shape.length !== 2 || array.dtype === "complex64" || array.data.length === 0) return [];
    const onScan = sameShape(array.shape, scanShape);
    // Where the two shapes are the same, an image could be either.
    const known = onScan !== sameShape(array.shape, detectorShape);
    const scale = onScan ? scanScale(result) : detectorScale(result, undefined);
    return [{ name, array, title: name, scale: known ? scale : { size: [1, 1], unit: "px" } }];
  });
  return { title: result.operation, facts: [...shapeFacts(result), ...facts], panels };
}

export async function present(result: Result): Promise<Presentation> {
  const definition = analysisOf(result);
  return definition ? (await definition.presentation()).present(result) : presentAsData(result);
}
