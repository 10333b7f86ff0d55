import { wanderPx } from "../../instrument/geometry/descan.ts";
import type { Corrections } from "../../instrument/geometry/geometry.ts";
import type { Fact } from "./presentation.ts";

export function distortionFacts({ descan, ellipse }: Corrections): Fact[] {
  const facts: Fact[] = [];
  if (descan)
    facts.push({ label: "Descan", value: `${wanderPx(descan).toFixed(2)} px`, note: "across the scan; removed" });
  if (ellipse)
    facts.push({
      label: "Ellipse",
      value: ellipse.stretch.toFixed(4),
      note: `long axis at ${ellipse.angleDeg.toFixed(1)}°; removed`,
    });
  return facts;
}
