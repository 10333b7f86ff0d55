// Heavy columns: how they are found in an image and continued along their lattice, and a crystal that needs that.
import { describe, expect, test } from "bun:test";
import { errorsOf, phaseAtPositions, scorePhase, sliceShares } from "../../../bench/analyses/ptycho-score.ts";
import { open, ptycho } from "../../../mod.ts";
import type { Layout } from "../../../src/analyses/ptycho/solve/layout.ts";
import { columnsIn, completed, detailOf, heightOf, phaseOf } from "../../../src/analyses/ptycho/start/columns.ts";
import { type Peak, Plane } from "../../../src/analyses/ptycho/start/plane.ts";
import { PLAIN_FOURIER } from "../../../src/core/fft.ts";
import { fixture, readJson, readNpy } from "../../support/tools.ts";

describe("a lattice of which a round part was lit", () => {
  const plane = new Plane([128, 128], { pixelAngstrom: 0.2 } as Layout, PLAIN_FOURIER);
  const lattice = Array.from({ length: 121 }, (_, i): Peak => {
    const [down, across] = [Math.floor(i / 11) - 5, (i % 11) - 5];
    return { row: 64.3 + 10.7 * down + 1.4 * across, col: 63.8 + 11.2 * across, height: 10 };
  });
  const fromMiddle = ({ row, col }: Omit<Peak, "height">): number => Math.hypot(row - 64, col - 64);
  const light = new Float64Array(128 * 128).map((_, at) => +(fromMiddle({ row: at >> 7, col: at & 127 }) < 32));
  const foundFrom = (seen: Peak[]): Peak[] => {
    const lit = seen.filter((column) => fromMiddle(column) < 34);
    const detail = detailOf(plane, phaseOf(plane, lit), light);
    return columnsIn(plane, completed(plane, detail), heightOf(plane, detail), 1);
  };
  const heightAt = (found: Peak[], { row, col }: Peak): number =>
    found.find((column) => Math.hypot(column.row - row, column.col - col) < 0.75)?.height ?? 0;

  test("is continued past the light, and a column that was stuck is raised to within reach of its height", () => {
    const found = foundFrom(lattice.toSpliced(60, 1));
    for (const column of lattice.filter((each) => fromMiddle(each) < 45))
      expect(heightAt(found, column)).toBeWithin(5, 15);
  });

  test("is not continued past the crystal's edge", () => {
    const found = foundFrom(lattice.filter(({ col }) => col < 70));
    for (const column of lattice.filter((each) => fromMiddle(each) < 28 && each.col > 80))
      expect(heightAt(found, column)).toBe(0);
    expect(heightAt(found, lattice[59])).toBeWithin(5, 15);
  });
});

test("6 nm of MoS2 at 80 kV gives its phase, its thickness, its tilt and the scan's shear", async () => {
  const truth = readJson(fixture("thick/mos2_truth.json"));
  const phase = readNpy(fixture("thick/mos2_phase.npy")).data;
  const optics = { voltageKv: truth.voltage, semiangleMrad: truth.semiangle, stepAngstrom: 0.98 * truth.step };
  using scan = await open(fixture("thick/mos2.h5"), optics);
  const result = await ptycho(scan);
  const { correlation, scale } = scorePhase(phaseAtPositions(result), phase);
  const { thickness, tiltMrad, shear } = errorsOf(result, truth);
  expect(correlation).toBeGreaterThan(0.9);
  expect(scale).toBeWithin(0.8, 1.2);
  expect(Math.abs(thickness)).toBeLessThan(0.2);
  expect(tiltMrad).toBeLessThan(1);
  expect(shear).toBeLessThan(0.005);
  for (const share of sliceShares(result, phase)) expect(share).toBeWithin(0.6, 1.4);
  expect(result.results.confidence).toBe("high");
});
