// Directions in stereographic projection: the key to an inverse pole figure's colours, and a pole figure.
import { ndArray } from "../../core/arrays.ts";
import { colourKeyOf, depthIn, sectorOf } from "../../core/crystal/colour-key.ts";
import type { Lattice } from "../../core/crystal/crystal.ts";
import { fromEuler, inverse3, rowOf, transform, transposed, unit, type Vector3 } from "../../core/crystal/rotations.ts";
import type { Pair } from "../../core/geometry.ts";
import { thinned } from "../../core/maths.ts";
import type { Mark, Panel } from "../presentation/presentation.ts";
import { indicesText } from "./overlay.ts";
import type { OrientationResult } from "./result.ts";

const SIDE = 120;
const MARGIN = 14;
const WHITE = 0xffffff;
const NO_SCALE = { size: [1, 1], unit: "px" } as const;
/** Poles are spread over a cone of about this half angle, in radians. */
const POLE_WIDTH = 0.06;
const MOST_POLES = 4000;

function projected([x, y, z]: Vector3): Pair {
  return [y / (1 + z), x / (1 + z)];
}

function directionAt(v: number, u: number): Vector3 {
  return unit([2 * u, 2 * v, 1 - u * u - v * v]);
}

/** The lattice direction [uvw] along a vector, if it has small indices. */
function directionName({ basis }: Lattice, vector: Vector3): string | undefined {
  const indices = transform(inverse3(basis), vector);
  const least = Math.min(...indices.map(Math.abs).filter((index) => index > 1e-4));
  const scaled = indices.map((index) => index / least);
  return scaled.every((index) => Math.abs(index - Math.round(index)) < 0.01)
    ? `[${indicesText(scaled.map(Math.round))}]`
    : undefined;
}

/** Its y runs upward, as such keys are always drawn. */
export function keyPanel(lattice: Lattice, number: number): Panel {
  const sector = sectorOf(lattice);
  const colourOf = colourKeyOf(lattice);
  const corners = sector.corners.map(projected);
  const [top, left] = [
    Math.max(...corners.map(([v]) => v), sector.corners.some(([x]) => x < 0) ? 1 : 0),
    Math.min(...corners.map(([, u]) => u)),
  ];
  const span = Math.max(
    top - Math.min(...corners.map(([v]) => v)),
    Math.max(...corners.map(([, u]) => u), lattice.laueClass === "-3m" ? 1 : 0) - left,
  );
  const step = span / (SIDE - 2 * MARGIN);
  const rows = Math.ceil((top - Math.min(...corners.map(([v]) => v))) / step) + 2 * MARGIN;
  const colours = Float32Array.from({ length: rows * SIDE }, (_, at) => {
    const direction = directionAt(top - (Math.floor(at / SIDE) - MARGIN) * step, left + ((at % SIDE) - MARGIN) * step);
    return depthIn(sector, direction) >= 0 ? colourOf(direction) : WHITE;
  });
  const marks = corners.flatMap(([v, u], i): Mark[] => {
    const text = directionName(lattice, sector.corners[i]);
    const at: Pair = [MARGIN + (top - v) / step + (v > 0 ? -0.5 : 0.5) * MARGIN, MARGIN + (u - left) / step];
    return text ? [{ kind: "label", at, text, colour: "white" }] : [];
  });
  const array = ndArray("float32", [rows, SIDE], colours);
  return {
    name: `key_${number + 1}`,
    isKeyTo: ["ipf_x", "ipf_y", "ipf_z"],
    array,
    title: "Colour key",
    note: `for the Laue class ${lattice.laueClass}`,
    scale: NO_SCALE,
    isDiagram: true,
    colours: [],
    marks,
  };
}

/** The density of the normals to (001) and its equivalents, on the axes of the maps. */
export function polePanel({ arrays, results }: OrientationResult, number: number): Panel {
  const { name, symmetries } = results.crystals[number];
  const turned = Array.from({ length: symmetries.length / 9 }, (_, i) =>
    rowOf(transposed(symmetries.slice(9 * i, 9 * i + 9)), 2),
  );
  const normals = turned.filter(
    (normal, i) =>
      turned.findIndex((other) => Math.abs(transform([...other, ...other, ...other], normal)[0]) > 0.99) === i,
  );
  const all = [...arrays.crystal.data.keys()].filter((at) => arrays.crystal.data[at] === number);
  const positions = thinned(all, MOST_POLES);
  const half = (SIDE - 1) / 2;
  const directions = Array.from({ length: SIDE * SIDE }, (_, at) =>
    directionAt(Math.floor(at / SIDE) / half - 1, (at % SIDE) / half - 1),
  );
  // Poles that fall on one pixel are spread together.
  const counts = new Map<number, number>();
  for (const position of positions) {
    const matrix = fromEuler(arrays.euler.data.subarray(3 * position));
    for (const normal of normals) {
      const [x, y, z] = transform(matrix, normal);
      const [row, col] = projected(z < 0 ? [-x, -y, -z] : [x, y, z]).map((place) => Math.round((place + 1) * half));
      counts.set(row * SIDE + col, (counts.get(row * SIDE + col) ?? 0) + 1);
    }
  }
  const density = Float32Array.from(directions, ([, , z]) => (z < 0 ? Number.NaN : 0));
  const reach = Math.ceil(POLE_WIDTH * half * 2);
  const scale = 2 / (positions.length * normals.length * POLE_WIDTH ** 2);
  for (const [pole, count] of counts) {
    const [x, y, z] = directions[pole];
    // A pole near the rim shows on the far side too.
    for (const middle of z < 3 * POLE_WIDTH ? [pole, SIDE * SIDE - 1 - pole] : [pole])
      for (let down = -reach; down <= reach; down++)
        for (let at = middle + down * SIDE - reach; at <= middle + down * SIDE + reach; at++) {
          const other = directions[at];
          const cosine = other ? (middle === pole ? 1 : -1) * (x * other[0] + y * other[1] + z * other[2]) : 0;
          if (cosine > 1 - 3 * POLE_WIDTH ** 2)
            density[at] += count * scale * Math.exp((2 * (cosine - 1)) / POLE_WIDTH ** 2);
        }
  }
  return {
    name: `poles_${number + 1}`,
    array: ndArray("float32", [SIDE, SIDE], density),
    title: "Pole figure",
    note: `{001} of ${name}, on the maps' axes`,
    scale: NO_SCALE,
    isDiagram: true,
    palette: "heat",
    unit: "× random",
  };
}
