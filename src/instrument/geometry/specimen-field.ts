// The geometry of a scan whose specimen may deflect the disk: the edge of single frames tells that from descan.
import type { Backend } from "../../compute/backend.ts";
import type { Control } from "../../core/control.ts";
import type { Pair } from "../../core/geometry.ts";
import { clamp } from "../../core/maths.ts";
import { percentile } from "../../core/robust.ts";
import type { View } from "../../dataset/view.ts";
import type { Ellipse } from "../beam/outline.ts";
import { centreOf, EdgeFinder, ellipseOf } from "../edge/edges.ts";
import type { Survey } from "../survey/survey.ts";
import { bareAreaOf } from "./bare-area.ts";
import { type Descan, fitSurface, STILL, wanderPx } from "./descan.ts";
import type { SpecimenField } from "./geometry.ts";
import { separateField } from "./plateaus.ts";
import {
  type Following,
  followingOf,
  gridOver,
  isSeen,
  lengthOf,
  MAP_SIDE,
  mapOn,
  residualsOf,
  type ShiftMap,
  structurePx,
  surfaceOf,
} from "./shift-map.ts";

/** Times the scatter about it. Grains alone tilt the centre of mass by less. */
const LEAST_LAG = 1;

/** The centre of mass follows a field within this share, less its noise. */
const MOST_ASTRAY = 0.45;
/** Of the variance of the edge's moves, beyond shot noise. Atoms change it from one position to the next, and a field does not. */
const LEAST_SHARED = 0.75;
/** With less, a field is a few percent of DPC's variance at most. Shading moves a spot's edge as well, so there the two must agree closely. */
const [LEAST_CORRELATION, LEAST_CORRELATION_OF_SPOT] = [0.2, 0.7];

function movesAsAWhole(
  { slope, error, correlation, edgePx, sharedPx }: Following,
  { disk, search, detector, totals }: Survey,
): boolean {
  const shotVariance = (disk.radiusPx ** 2 * detector.noiseUnits) / percentile(totals, 0.5);
  // Noise in the edge lowers the slope.
  const least = ((1 - MOST_ASTRAY) * sharedPx ** 2) / edgePx ** 2;
  return (
    slope > Math.max(least, 2 * error) &&
    slope < 1 + MOST_ASTRAY + error &&
    sharedPx ** 2 + shotVariance > LEAST_SHARED * edgePx ** 2 &&
    correlation > (search.edge === "soft" ? LEAST_CORRELATION_OF_SPOT : LEAST_CORRELATION)
  );
}

/** Of the variance that neighbours share in the centre of mass. */
const MOST_SHADING = 0.5;

function isMostlyShading(edges: ShiftMap, masses: ShiftMap, { slope }: Following): boolean {
  const [edge, mass] = [edges, masses].map((map) => residualsOf(map, surfaceOf(map).descan));
  // Shading leaks into the edge, which it then seems to follow many times over.
  const followed = clamp(slope, 0, 1 + MOST_ASTRAY);
  const rest = mass.map((own, node): Pair => [own[0] - followed * edge[node][0], own[1] - followed * edge[node][1]]);
  return structurePx(rest, masses.shape) ** 2 > MOST_SHADING * structurePx(mass, masses.shape) ** 2;
}

/** Of the field, and times what a plane leaves of the disk's path there. A fringing field is no plane. */
const [MOST_DISPUTED, PLANAR] = [0.1, 2];

function isDisputed(edges: ShiftMap, descan: Descan, totals: Float64Array): boolean {
  const bare = bareAreaOf(totals);
  if (!bare) return false;
  const residuals = residualsOf(edges, descan);
  const sightings = edges.sightings
    .map(({ position }, node) => ({ position, centre: residuals[node] }))
    .filter((sighting, node) => isSeen(sighting) && bare.isBare(node));
  const left = { ...edges, sightings };
  const [whole, rest] = [STILL, surfaceOf(left, false).descan].map((each) => lengthOf(residualsOf(left, each)));
  return whole > Math.max(MOST_DISPUTED * lengthOf(residuals), PLANAR * rest);
}

/** There may be no `field` after all. Without a `descan`, none can be told from the field. */
export async function examineField(
  view: View,
  backend: Backend,
  survey: Survey,
  guess: Descan,
  { signal }: Control,
): Promise<{ field?: SpecimenField; descan?: Descan; ellipse?: Ellipse; isShaded?: boolean }> {
  const finder = new EdgeFinder(view, backend, survey, guess);
  const outline = await finder.outline({ signal });
  if (!outline) return {};
  const grid = gridOver(view.scanShape, MAP_SIDE);
  const centres = await finder.centres(outline, { signal }, grid.positions);
  const edges = mapOn(grid, view.scanShape, (_, node) => centreOf(centres, node));
  const masses = mapOn(grid, view.scanShape, (at) => centreOf(survey.centres, at));
  const following = followingOf(edges, masses);
  const isShaded = isMostlyShading(edges, masses, following);
  const separation = movesAsAWhole(following, survey) ? separateField(edges) : undefined;
  if (!separation) return { isShaded };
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
    isDescanDisputed:
      descan &&
      isDisputed(
        edges,
        descan,
        Float64Array.from(grid.positions, (at) => survey.totals[at]),
      ),
    restPx: rest && [rest[0] + centre[0], rest[1] + centre[1]],
    lag: isMoving && wanderPx(lag) > LEAST_LAG * scatterPx ? lag : undefined,
  };
  return { field, descan: isMoving ? descan : undefined, ellipse: ellipseOf(outline), isShaded };
}
