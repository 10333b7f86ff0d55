// Crystals from CIFs: their symmetry, their structure factors, and files as people have them.
import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { readCif, StemkitError } from "../../mod.ts";
import { colourKeyOf } from "../../src/core/crystal/colour-key.ts";
import { familiesOf, readCrystal, structureFactorOf } from "../../src/core/crystal/crystal.ts";
import { MATERIAL_NAMES } from "../../src/core/crystal/materials.ts";
import {
  DEGREE,
  fromEuler,
  inverse3,
  misorientation,
  toEuler,
  transform,
  transposed,
  turnBy,
  unit,
} from "../../src/core/crystal/rotations.ts";
import { ELEMENTS, scatteringFactorOf } from "../../src/core/crystal/scattering.ts";
import { cifOf, crystalOf, ZIRCONIA } from "../support/polycrystal.ts";
import { fixture, publicData, readJson, withPublicData } from "../support/tools.ts";

const read = (cif) => readCrystal(cif, "test.cif");
const factorAt = (crystal, indices) =>
  structureFactorOf(crystal)(transform(inverse3(transposed(crystal.basis)), indices));
const sizeAt = (crystal, indices) => Math.hypot(...factorAt(crystal, indices));
const atRest = (crystal) => ({
  ...crystal,
  atoms: crystal.atoms.map((atom) => ({ ...atom, vibration: new Array(9).fill(0) })),
});
const GOLD = cifOf([4.078, 4.078, 4.078], "F m -3 m", "Au 0 0 0");
const SEEDED = { seed: Number(process.env.STEMKIT_SEED ?? 1), numRuns: 150 };

test("every element scatters less at each higher angle, and gold as published", () => {
  expect([ELEMENTS.length, ELEMENTS[78]]).toEqual([103, "Au"]);
  expect(scatteringFactorOf("Au")(0)).toBeCloseTo(10.576, 3);
  for (const curve of ELEMENTS.map(scatteringFactorOf))
    expect([0, 0.5, 1, 2, 4, 8].every((k) => curve(k) > curve(k + 0.25) && curve(k + 0.25) > 0)).toBe(true);
});

test.each([
  ["-1", 1, "P -1", [4, 5, 6, 80, 100, 95]],
  ["2/m", 2, "C 1 2/c 1", [9, 8, 7, 90, 105, 90]],
  ["mmm", 4, "Pbnm", [7, 9, 11]],
  ["4/m", 4, "I 41/a :2", [9, 9, 12]],
  ["4/mmm", 8, "P 42/m n m", [11, 11, 9]],
  ["-3", 3, "R -3 H", [11, 11, 14, 90, 90, 120]],
  ["-3m", 6, "P -3 1 c", [11, 11, 9, 90, 90, 120]],
  ["6/m", 6, "P 63/m", [11, 11, 9, 90, 90, 120]],
  ["6/mmm", 12, "P6(3)mc", [15, 15, 9, 90, 90, 120]],
  ["m-3", 12, "P a 3", [12, 12, 12]],
  ["m-3m", 24, "P -4 3 m", [26, 26, 26]],
])(
  "the Laue class %s has %d rotations, which leave intensities and colours as they are",
  (laueClass, rotations, group, cell) => {
    const crystal = read(cifOf(cell, group, "Fe 0.11 0.29 0.06", "O 0.36 0.08 0.19"));
    expect([crystal.laueClass, crystal.symmetries.length / 9, crystal.notes]).toEqual([laueClass, rotations, []]);
    const [factorOf, colourOf] = [structureFactorOf(crystal), colourKeyOf(crystal)];
    const { members } = familiesOf(crystal, 0.4).findLast((family) => family.members.length === rotations);
    for (const g of [...members, members[0].map((part) => -part)]) {
      expect(Math.hypot(...factorOf(g))).toBeCloseTo(Math.hypot(...factorOf(members[0])), 9);
    }
    const direction = unit([0.31, 0.72, 0.53]);
    for (let at = 0; at < crystal.symmetries.length; at += 9)
      expect(colourOf(transform(crystal.symmetries.slice(at), direction).map((part) => -part))).toBe(
        colourOf(direction),
      );
  },
);

test("each material has its symmetry, and forbidden reflections vanish", () => {
  const crystals = Object.fromEntries(MATERIAL_NAMES.map((name) => [name, crystalOf(name)]));
  expect(Object.values(crystals).flatMap(({ notes }) => notes)).toEqual([]);
  const groups = ["Au", "ferrite", "Ti", "Si", "GaAs", "ZnO", "SrTiO3", "rutile", "anatase"].map(
    (name) => crystals[name].spaceGroup,
  );
  expect(groups).toEqual([225, 229, 194, 227, 216, 186, 221, 136, 141]);
  expect(sizeAt(crystals.Si, [2, 0, 0])).toBeLessThan(1e-12);
  expect(sizeAt(crystals.Ti, [0, 0, 1])).toBeLessThan(1e-12);
  expect(sizeAt(atRest(crystals.Au), [1, 1, 1])).toBeCloseTo(
    (4 * scatteringFactorOf("Au")(3 ** 0.5 / 4.0782)) / 4.0782 ** 3,
    9,
  );
});

test.each([
  ["a primitive cell", cifOf([2.88358, 2.88358, 2.88358, 60, 60, 60], "P 1", "Au 0 0 0"), 1],
  ["a supercell", cifOf([2.88358, 2.88358, 4.078], "P 1", "Au1 0 0 0", "Au2 .5 .5 .5"), 1],
  ["every atom as well as the group", cifOf([4.078, 4.078, 4.078], "Fm3m", "Au1 0 0 0", "Au2 1/2 1/2 0"), 0],
  ["the group's number alone", GOLD.replace(/_symmetry_space.*/, "_space_group_IT_number 225"), 0],
  ["a Hall symbol", GOLD.replace(/_symmetry_space.*/, "_space_group_name_Hall '-F 4 2 3'"), 0],
  [
    "errors, capitals and dots in tags",
    GOLD.replaceAll("4.078", "4.078(2)").replaceAll("_cell_", "_CELL.").replace("Au", "AU1"),
    0,
  ],
  ["a Mac's line ends and tabs", GOLD.replaceAll("\n", "\r").replaceAll(" ", "\t"), 0],
  [
    "names and texts",
    `data_global\n# Müller's data_1\nloop_ _publ_author_name 'O'Keeffe, M.' "Å"\n_publ_title\n;\n_cell_length_a 9\n;\n${GOLD}`,
    0,
  ],
])("gold is the same with %s", (_, cif, notes) => {
  const crystal = read(cif);
  expect([crystal.symbol, crystal.notes.length]).toEqual(["Fm-3m", notes]);
  expect(crystal.cell[0]).toBeCloseTo(4.078, 3);
  expect(sizeAt(crystal, [3, 1, 1])).toBeCloseTo(sizeAt(read(GOLD), [3, 1, 1]), 4);
});

test("a symbol that leaves the origin or the axes open takes those that the atoms and the cell fit", () => {
  for (const site of ["Si 0 0 0", "Si .125 .125 .125"])
    expect(read(cifOf([5.43, 5.43, 5.43], "Fd-3m", site)).atoms.length).toBe(8);
  const bismuth = read(cifOf([4.746, 4.746, 4.746, 57.23, 57.23, 57.23], "R-3m", "Bi .234 .234 .234"));
  expect(bismuth.cell.map((value) => Number(value.toFixed(2)))).toEqual([4.55, 4.55, 11.86, 90, 90, 120]);
  expect(read(cifOf([5, 6, 7, 90, 90, 100], "P 21/b", "Si .1 .2 .3", "O .3 .1 .1")).cell).toEqual([
    6, 7, 5, 90, 100, 90,
  ]);
});

test("occupancies and thermal factors weigh the atoms", () => {
  const withColumns = (tags, ...sites) => read(cifOf([4, 4, 4], "Pm-3m", tags, ...sites));
  const alloy = withColumns("_atom_site_occupancy _atom_site_B_iso_or_equiv", "Cu 0 0 0 0.75 2", "Au 0 0 0 0.25 2");
  const mixed = 0.75 * scatteringFactorOf("Cu")(0.5) + 0.25 * scatteringFactorOf("Au")(0.5);
  expect(sizeAt(alloy, [2, 0, 0])).toBeCloseTo((mixed * Math.exp(-2 * 0.25 ** 2)) / 64, 9);
  const tags = ["label", "U_11", "U_22", "U_33"].map((tag) => `_atom_site_aniso_${tag}`).join(" ");
  const layered = read(`${cifOf([4, 4, 5], "P4/mmm", "C1 0 0 0")}loop_ ${tags} C1 0.01 0.01 0.04`);
  const damping = (indices) =>
    Math.log(sizeAt(layered, indices) / sizeAt(atRest(layered), indices)) / (-2 * Math.PI ** 2);
  expect([damping([4, 0, 0]), damping([0, 0, 5])].map((u) => u.toFixed(6))).toEqual(["0.010000", "0.040000"]);
});

test.each([
  ["x,y\n1,2\n", "not a CIF of a crystal"],
  [GOLD.slice(0, GOLD.indexOf("loop_")), "lists no atoms"],
  [GOLD.replace("_cell_length_b 4.078", ""), "gives no _cell_length_b"],
  [GOLD.replaceAll("4.078", "4,078"), "Write decimals with a point"],
  [GOLD.replaceAll("4.078", "0.4078"), "Give lengths in Å"],
  [GOLD.replace("length_c 4.078", "length_c 4.5"), "does not have the symmetry of its space group, F m -3 m"],
  [GOLD.replace("F m -3 m", "Q 7"), "Q 7, is not known"],
  [GOLD.replace(/_symmetry_space.*/, ""), "neither a space group nor symmetry operations"],
  [GOLD.replace("Au 0 0 0", "Au 0 0"), "line 6: the loop of _atom_site_label has 3 values"],
  [GOLD.replace("Au", "Xx"), '"Xx", names no element'],
  [GOLD.replace("Au 0 0 0", "Au 0.1 0 0"), "within 1 Å of each other"],
  [`${GOLD}loop_ _symmetry_equiv_pos_as_xyz x,y,z x,y`, '"x,y" is not a symmetry operation'],
  [`${GOLD}_title\n;\nopen`, "never ends"],
  [GOLD + GOLD, "holds 2 structures"],
  [GOLD.replaceAll("4.078", "407.8"), "the limit is"],
])("a bad CIF is refused with its cause (%#)", (cif, cause) => {
  expect(() => read(cif)).toThrow(cause);
});

test("a damaged CIF is read, or refused in words", () => {
  const pieces = fc.constantFrom("", "'", "\n;", "loop_", "?", "1e999", "-", "0", "_", "data_", " ");
  fc.assert(
    fc.property(fc.nat(ZIRCONIA.cif.length), fc.nat(6), pieces, (at, length, piece) => {
      try {
        expect(
          read(ZIRCONIA.cif.slice(0, at) + piece + ZIRCONIA.cif.slice(at + length)).basis.every(Number.isFinite),
        ).toBe(true);
      } catch (error) {
        expect(error).toBeInstanceOf(StemkitError);
      }
    }),
    SEEDED,
  );
});

test("Bunge's angles come back, and a twin is 60° away", () => {
  const { symmetries } = crystalOf("Au");
  for (const angles of [
    [1, 2, 3],
    [5, 0, 0],
    [0.3, Math.PI, 0],
    [6, 0.01, 4],
  ])
    expect(toEuler(fromEuler(angles)).map((angle) => angle.toFixed(6))).toEqual(
      angles.map((angle) => angle.toFixed(6)),
    );
  const twin = turnBy(...unit([1, 1, 1]).map((part) => Math.PI * part));
  expect(misorientation(twin, turnBy(0, Math.PI / 2, 0), symmetries) / DEGREE).toBeCloseTo(60, 6);
});

test("the corners of a cubic and a hexagonal key are red, green and blue", () => {
  const colours = (name, ...directions) => directions.map((direction) => colourKeyOf(crystalOf(name))(unit(direction)));
  expect(colours("Au", [0, 1, 0], [1, -1, 0], [-1, 1, 1])).toEqual([0xff0000, 0x00ff00, 0x0000ff]);
  expect(colours("Ti", [0, 0, -1], [1, 0, 0], [0, 1, 0])).toEqual([0xff0000, 0x00ff00, 0x0000ff]);
});

withPublicData("structure factors are abTEM's", () => {
  const theirs = readJson(fixture("crystals/abtem-factors.json"));
  for (const name of readdirSync(join(publicData, "cif"))) {
    const crystal = atRest(read(readCif(join(publicData, "cif", name)).cif));
    for (const [h, k, l, real, imaginary] of theirs[name]) {
      const [ownReal, ownImaginary] = factorAt(crystal, [h, k, l]);
      expect(Math.hypot(ownReal - real, ownImaginary - imaginary), `${name} ${[h, k, l]}`).toBeLessThan(
        2e-4 * sizeAt(crystal, [0, 0, 0]),
      );
    }
  }
});
