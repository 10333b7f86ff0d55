// From a first-order answer to every parameter that the plan frees, on the whole band.
import { wrapDegrees } from "../../core/geometry.ts";
import { ABERRATION_KINDS } from "../../core/optics/aberrations.ts";
import { type Agreement, FINE, FIRST_ORDER, ROUGH, type Scored } from "./agreement.ts";
import { constrain, radianNm } from "./parameter-space.ts";
import type { Setting } from "./setting.ts";

const MEDIUM_FREQUENCIES = 256;

/** The agreement is even in the depth, so no climb leaves 0: start from a grid. */
function thickCandidates({ values, transposed }: Setting, { band, plan }: Agreement): Setting[] {
  const { aperture } = band.field;
  const leanMrad = 250 * aperture.wavelengthAngstrom * aperture.radius;
  const leans = plan.free.includes("tiltRow") ? [-leanMrad, 0, leanMrad] : [0];
  return [2, 5, 10, 20, 40].flatMap((steps) =>
    leans.flatMap((tiltRow) =>
      leans.map((tiltCol) => ({
        values: { ...values, depth: steps * radianNm(aperture, 1), tiltRow, tiltCol },
        transposed,
      })),
    ),
  );
}

export async function refine(agreement: Agreement, start: Setting): Promise<Scored> {
  const { band, plan } = agreement;
  const medium = band.strongest(MEDIUM_FREQUENCIES);
  let names = FIRST_ORDER;
  let best = start;
  if (["depth", "tiltRow"].some((name) => plan.free.includes(name))) {
    names = [...names, "depth", "tiltRow", "tiltCol"];
    const [thick] = await agreement.rank(thickCandidates(best, agreement), medium);
    best = (await agreement.climb(thick.setting, medium, names, FINE)).setting;
  }
  for (const order of [2, 3, 4, 5]) {
    const more = ABERRATION_KINDS.filter((kind) => kind.order === order).flatMap(({ size, angle = "" }) => [
      size,
      angle,
    ]);
    names = [...names, ...more];
    if (more.some((name) => plan.free.includes(name)))
      best = (await agreement.climb(best, medium, names, ROUGH)).setting;
  }
  const { setting, value } = await agreement.climb(best, band.strongest(), plan.free, FINE);
  const rotation = wrapDegrees(setting.values.rotation ?? 0);
  return { setting: constrain(plan, { ...setting, values: { ...setting.values, rotation } }), value };
}
