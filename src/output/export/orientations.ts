import type { OrientationResult } from "../../analyses/table.ts";
import { hasAxisAlongA } from "../../core/crystal/colour-key.ts";
import type { Lattice, LaueClass } from "../../core/crystal/crystal.ts";
import { cross, DEGREE, frameOf, fromEuler, rowOf, times, toEuler, transposed } from "../../core/crystal/rotations.ts";
import type { Pair } from "../../core/geometry.ts";
import { type Output, textFile } from "./output.ts";

/** EDAX's code for each Laue class. Oxford's is its place here, from 1. */
// biome-ignore format: one table
const EDAX_CODES: readonly (readonly [LaueClass, number])[] = [["-1", 1], ["2/m", 20], ["mmm", 22], ["4/m", 4], ["4/mmm", 42], ["-3", 3], ["-3m", 32], ["6/m", 6], ["6/mmm", 62], ["m-3", 23], ["m-3m", 43]];
const MICRONS_PER_ANGSTROM = 1e-4;

interface Dialect {
  readonly header: readonly string[];
  line(position: number, x: string, y: string): string;
}

const nameOf = ({ name }: Lattice): string => name.replace(/\.cif$/i, "").replace(/\W+/g, "_") || "crystal";
const microns = (length: number): string => length.toFixed(9);

function ang({ arrays, results, source }: OrientationResult, step: Pair): Dialect {
  const phases = results.crystals.flatMap((lattice, number) => [
    `Phase ${number + 1}`,
    `MaterialName ${nameOf(lattice)}`,
    `Formula ${nameOf(lattice)}`,
    "Info",
    `Symmetry ${lattice.laueClass === "-3m" && !hasAxisAlongA(lattice) ? 312 : new Map(EDAX_CODES).get(lattice.laueClass)}`,
    `LatticeConstants ${lattice.cell.map((value) => value.toFixed(4)).join(" ")}`,
    "NumberFamilies 0",
    "",
  ]);
  const [rows, cols] = source.scanShape;
  const grid = [
    "GRID: SqrGrid",
    `XSTEP: ${microns(step[1])}`,
    `YSTEP: ${microns(step[0])}`,
    `NCOLS_ODD: ${cols}`,
    `NCOLS_EVEN: ${cols}`,
    `NROWS: ${rows}`,
  ];
  const camera = [
    "TEM_PIXperUM 1.000000",
    "x-star 0.000000",
    "y-star 0.000000",
    "z-star 0.000000",
    "WorkingDistance 0.000000",
    "",
  ];
  return {
    header: [...camera, ...phases, ...grid, "", "OPERATOR: stemkit", "", "SAMPLEID:", "", "SCANID:", ""].map((line) =>
      `# ${line}`.trimEnd(),
    ),
    line(position, x, y) {
      const crystal = arrays.crystal.data[position];
      if (crystal < 0) return `12.56637 12.56637 12.56637 ${x} ${y} 0.0 -1.000 0 0 180.000`;
      const angles = Array.from(arrays.euler.data.subarray(3 * position, 3 * position + 3), (angle) =>
        angle.toFixed(5),
      );
      const quality = (100 * arrays.explained.data[position]).toFixed(1);
      return `${angles.join(" ")} ${x} ${y} ${quality} ${arrays.reliable.data[position]}.000 ${crystal + 1} 0 0.000`;
    },
  };
}

function ctf({ arrays, results, source }: OrientationResult, step: Pair): Dialect {
  // Oxford's crystal frame has x along a* and z along c.
  const toOurs = results.crystals.map(({ basis }) => {
    const [b, c] = [1, 2].map((axis) => rowOf(transposed(basis), axis));
    const [z, x, y] = [0, 1, 2].map((row) => rowOf(frameOf(c, cross(b, c)), row));
    return transposed([...x, ...y, ...z]);
  });
  const phases = results.crystals.map((lattice) => [
    ...[0, 3].map((first) =>
      lattice.cell
        .slice(first, first + 3)
        .map((value) => value.toFixed(4))
        .join(";"),
    ),
    nameOf(lattice),
    EDAX_CODES.findIndex(([laueClass]) => laueClass === lattice.laueClass) + 1,
    lattice.spaceGroup,
  ]);
  const [rows, cols] = source.scanShape;
  const header = [
    ["Channel Text File"],
    ["Prj", "orientation"],
    ["Author", "stemkit"],
    ["JobMode", "Grid"],
    ...Object.entries({
      XCells: cols,
      YCells: rows,
      XStep: microns(step[1]),
      YStep: microns(step[0]),
      AcqE1: 0,
      AcqE2: 0,
      AcqE3: 0,
    }),
    [
      "Euler angles refer to Sample Coordinate system (CS0)!",
      ..."Mag 0 Coverage 100 Device 0 KV 0 TiltAngle 0 TiltAxis 0".split(" "),
    ],
    ["Phases", phases.length],
    ...phases,
    "Phase X Y Bands Error Euler1 Euler2 Euler3 MAD BC BS".split(" "),
  ];
  return {
    header: header.map((fields) => fields.join("\t")),
    line(position, x, y) {
      const crystal = arrays.crystal.data[position];
      const noSolution = 3;
      if (crystal < 0) return [0, x, y, 0, noSolution, 0, 0, 0, 0, 0, 0].join("\t");
      const matrix = times(fromEuler(arrays.euler.data.subarray(3 * position)), toOurs[crystal]);
      const angles = toEuler(matrix).map((angle) => (angle / DEGREE).toFixed(4));
      const spots = arrays.peak_grain.data.subarray(
        Number(arrays.peak_offsets.data[position]),
        Number(arrays.peak_offsets.data[position + 1]),
      );
      const marks = [arrays.explained, arrays.reliable].map(({ data }) => Math.round(255 * data[position]));
      return [crystal + 1, x, y, spots.filter((grain) => grain === 1).length, 0, ...angles, 0, ...marks].join("\t");
    },
  };
}

/** Without a known step, it is written as 1 µm. */
export function orientationsOutput(path: string, format: "ang" | "ctf", result: OrientationResult): Output {
  const known = result.parameters.calibration.stepAngstrom?.value;
  const step: Pair = known ? [known[0] * MICRONS_PER_ANGSTROM, known[1] * MICRONS_PER_ANGSTROM] : [1, 1];
  const [rows, cols] = result.source.scanShape;
  return textFile(path, function* () {
    const { header, line } = { ang, ctf }[format](result, step);
    // Readers find the grid by dividing by the step as it is written.
    const [down, across] = step.map((length) => Number(microns(length)));

    yield `${header.join("\r\n")}\r\n`;
    for (let row = 0; row < rows; row++) {
      const lines = Array.from({ length: cols }, (_, col) =>
        line(row * cols + col, microns(col * across), microns(row * down)),
      );
      yield `${lines.join("\r\n")}\r\n`;
    }
  });
}
