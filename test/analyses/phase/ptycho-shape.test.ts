// When the scan's shape is refined and doubted, and how many slices heavy columns get.
import { expect, test } from "bun:test";
import { slicesFor } from "../../../src/analyses/ptycho/finish/depth.ts";
import { doubtsOfShape } from "../../../src/analyses/ptycho/slab/doubts.ts";
import { asDetermined } from "../../../src/analyses/ptycho/slab/precision.ts";
import type { Slab } from "../../../src/analyses/ptycho/slab/trial.ts";
import { type Course, hasTakenShape, planEnd } from "../../../src/analyses/ptycho/solve/schedule.ts";
import type { Aperture } from "../../../src/compute/spectral.ts";

test("the shape waits for an object whose loss no longer plunges", () => {
  const losses = [29.2, 7.4, 3.4, 2.1, 1.7];
  const isReady = losses.map((_, pass) => hasTakenShape({ losses: losses.slice(0, pass + 1), caution: 1 }));
  expect(isReady).toEqual([false, false, false, true, true]);
});

test("a long step of the shape keeps the iteration going, unless it was only noise and was not taken", () => {
  const lastPasses = [false, true].map((isSettled) => {
    const warp = { total: [0, 0, 0, 0], step: [0.01, 0, 0, 0], slopes: [], curvature: 1, isSettled } as const;
    const course: Course = { losses: [2, 1, 0.999, 0.998, 0.997], caution: 1, warp };
    planEnd(course, 0, 1);
    return course.lastPass;
  });
  expect(lastPasses).toEqual([undefined, 7]);
});

test("behind a blur, the shape is doubted if the whole scan shears the slab's by much, but not if it only scales it", () => {
  const spread = { blurPx: 1.4, glowShare: 0.2 };
  expect(doubtsOfShape({ spread }, [0, 0.01, 0.01, 0]).join()).toContain("2%");
  expect(doubtsOfShape({ spread }, [0, 0.004, 0.004, 0])).toEqual([]);
  expect(doubtsOfShape({ spread }, [0.02, 0, 0, 0.02])).toEqual([]);
  expect(doubtsOfShape({ spread: { blurPx: 0, glowShare: 0 } }, [0, 0.01, 0.01, 0])).toEqual([]);
});

test("3 nm of MoS2 at 80 kV gets more slices than its thickness alone asks for, and a sheet keeps one", () => {
  const aperture = { wavelengthAngstrom: 0.0418, radius: 0.025 / 0.0418 } as Aperture;
  expect([slicesFor(3, aperture), slicesFor(3, aperture, 5.2), slicesFor(0, aperture, 5.2)]).toEqual([2, 4, 1]);
});

test("a slab's tilt and shear stay if they are determined, and otherwise fall back", () => {
  const slab = { setting: { values: { tiltRow: 10, tiltCol: 0 } }, distortion: [1, 0, 0.04, 1] } as unknown as Slab;
  const sure = asDetermined(slab, { thicknessNm: 0.5, tiltMrad: 0.3, shape: 0.003 });
  const unsure = asDetermined(slab, { thicknessNm: 2, tiltMrad: 12, shape: 0.04 });
  expect(sure.setting.values.tiltRow).toBeCloseTo(10, 2);
  expect(sure.distortion[2]).toBeCloseTo(0.04, 3);
  expect(unsure.setting.values.tiltRow).toBeLessThan(0.5);
  expect(unsure.distortion[2]).toBeLessThan(0.001);
});
