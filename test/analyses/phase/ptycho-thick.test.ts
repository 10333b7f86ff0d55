// A thick, tilted crystal under a sheared scan, with only the nominal optics known.
import { describe, expect, test } from "bun:test";
import { errorsOf, phaseAtPositions, scorePhase, sliceShares } from "../../../bench/analyses/ptycho-score.ts";
import { open, parallax, ptycho, ssb } from "../../../mod.ts";
import { present } from "../../../src/analyses/ptycho/present/present.ts";
import { dot } from "../../../src/core/maths.ts";
import { Descent } from "../../../src/core/optimise/lbfgs.ts";
import { fixture, once, readJson, readNpy } from "../../support/tools.ts";

const truth = readJson(fixture("thick/silicon_truth.json"));
const phase = readNpy(fixture("thick/silicon_phase.npy")).data;
const probe = { aberrations: truth.aberrations, rotationDeg: truth.rotation };
const opened = once(() =>
  open(fixture("thick/silicon.h5"), {
    voltageKv: truth.voltage,
    semiangleMrad: truth.semiangle,
    stepAngstrom: 1.04 * truth.step,
  }),
);

describe("12 nm of silicon", () => {
  const blind = once(async () => ptycho(await opened()));

  test("has its thickness, its tilt and the scan's shape found", async () => {
    const { thickness, tiltMrad, shear, step } = errorsOf(await blind(), truth);
    expect(Math.abs(thickness)).toBeLessThan(0.1);
    expect(tiltMrad).toBeLessThan(1);
    expect(shear).toBeLessThan(0.005);
    expect(Math.abs(step)).toBeLessThan(0.025);
    expect(Math.abs((await blind()).results.scan.shear - truth.shear)).toBeLessThan(0.005);
  });

  test("has its true phase, shared evenly among the slices, and is sure of it", async () => {
    const result = await blind();
    const { correlation, scale } = scorePhase(phaseAtPositions(result), phase);
    expect([result.results.confidence, correlation > 0.95, Math.abs(scale - 1) < 0.15]).toEqual(["high", true, true]);
    for (const share of sliceShares(result, phase)) expect(share).toBeWithin(0.6, 1.4);
  });

  test("is shown with its evidence, and a section whose axes are labelled", async () => {
    const { facts, evidence, panels } = present(await blind());
    expect(facts.find(({ label }) => label === "Thickness").note).toMatch(/^found, to about [\d.]+ nm$/);
    expect(evidence.map(({ label }) => label)).toContain("Best slab");
    const { marks, note } = panels.find(({ name }) => name === "depth_section");
    expect(marks.map(({ text }) => text).join()).toMatch(/nm deep.* Å/);
    expect(note).toContain("4.4 nm");
  });

  test("keeps the values that are given, and says when the data contradicts the thickness", async () => {
    const given = { ...probe, thicknessNm: 18, tiltMrad: [-3.6, -0.1], slices: 4, modes: 1, iterations: 2 };
    const { results, arrays, warnings } = await ptycho(await opened(), given);
    expect(results).toMatchObject({
      thicknessNm: 18,
      tiltMrad: [-3.6, -0.1],
      ...probe,
      modeShares: [1],
      confidence: "low",
    });
    expect([arrays.object.shape[0], warnings.join()]).toEqual([
      4,
      expect.stringMatching(/fits a thickness of 1[12] nm/),
    ]);
  });

  test.each([
    ["ssb", ssb, {}],
    ["parallax", parallax, {}],
    ["one slice", ptycho, { slices: 1, modes: 1, iterations: 2 }],
  ])("is too strong for %s, even with the true probe", async (_, method, options) => {
    const { results, warnings } = await method(await opened(), { ...probe, ...options });
    expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("too thick or heavy")]);
  });
});

test("a descent learns a curvature that its guess is far from", async () => {
  const curvatures = Float64Array.of(1, 10, 100, 1000);
  let slopes = new Float64Array();
  const value = async (point) => {
    slopes = point.map((part, at) => curvatures[at] * (part - 1));
    return (
      dot(
        slopes,
        point.map((part) => part - 1),
      ) / 2
    );
  };
  const descent = new Descent(
    {
      value,
      gradient: async () => slopes,
      precondition: (gradient) => gradient.map((part) => part / 300),
      safeShare: () => 1,
    },
    new Float64Array(4),
  );
  for (let step = 0; step < 25; step++) await descent.step();
  for (const part of descent.point) expect(part).toBeCloseTo(1, 3);
});
