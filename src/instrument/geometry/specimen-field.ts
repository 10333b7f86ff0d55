// The geometry of a scan whose specimen may deflect the disk: the edge of single frames tells that from descan.
import type { Backend } from "../../compute/backend.ts";
import type { Control } from "../../core/control.ts";
import type { View } from "../../dataset/view.ts";
import type { Ellipse } from "../beam/outline.ts";
import { centreOf, EdgeFinder, ellipseOf } from "../edge/edges.ts";
import type { Survey } from "../survey/survey.ts";
import { type Descan, fitSurface, STILL, wanderPx } from "./descan.ts";
import type { SpecimenField } from "./geometry.ts";
import { separateField } from "./plateaus.ts";
import { gridOver, isOnlyShaded, isSeen, MAP_SIDE, mapOn } from "./shift-map.ts";

/** Times the scatter about it. Grains alone tilt the centre of mass by less. */
const LEAST_LAG = 1;

/** Undefined if there is no field after all. Without a `descan`, none can be told from the field. */
export async function examineField(
  view: View,
  backend: Backend,
  survey: Survey,
  guess: Descan,
  { signal }: Control,
): Promise<{ field: SpecimenField; descan?: Descan; ellipse?: Ellipse } | undefined> {
  const finder = new EdgeFinder(view, backend, survey, guess);
  const outline = await finder.outline({ signal });
  if (!outline) return undefined;
  const grid = gridOver(view.scanShape, MAP_SIDE);
  const centres = await finder.centres(outline, { signal }, grid.positions);
  const edges = mapOn(grid, view.scanShape, (_, node) => centreOf(centres, node));
  const masses = mapOn(grid, view.scanShape, (at) => centreOf(survey.centres, at));
  const separation = isOnlyShaded(edges, masses) ? undefined : separateField(edges);
  if (!separation) return undefined;
  const { descan, rest } = separation;
  // The centre of mass is counted from its mean, and the edge from the detector's corner.
  const apart = mapOn(grid, view.scanShape, (at, node) => [
    survey.centres.row[at] - centres.row[node],
    survey.centres.col[at] - centres.col[node],
  ]);
  const { centre, descan: lag, scatterPx } = fitSurface(apart.sightings.filter(isSeen), view.scanShape);
  const isMoving = descan !== undefined && descan !== STILL;
  const field: SpecimenField = {
    isToldFromDescan: descan !== undefined,
    restPx: rest && [rest[0] + centre[0], rest[1] + centre[1]],
    lag: isMoving && wanderPx(lag) > LEAST_LAG * scatterPx ? lag : undefined,
  };
  return { field, descan: isMoving ? descan : undefined, ellipse: ellipseOf(outline) };
}
