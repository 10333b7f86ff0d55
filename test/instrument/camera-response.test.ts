// Cameras whose noise passes for another's at one level, and not from the dark field to the disk.
import { describe, expect, test } from "bun:test";
import { screen } from "../../mod.ts";
import { counted, intensities, recorded, scanOf } from "../support/detectors.ts";
import { once } from "../support/tools.ts";

const electrons = once(() => counted(intensities(4000)));
const detectorOf = async (data) => (await screen(scanOf(data))).results.detector;

describe("a floor whose variance is its level", () => {
  test.each([
    [30, 0.45, 100],
    [90, 0.7, 100],
    [90, 0.7, 25],
  ])("is a pedestal under %p units an electron, blurred by %p px, at %p", async (units, blur, level) => {
    const camera = { type: Uint16Array, units, blur, pedestal: level / units, read: Math.sqrt(level) / units };
    const { kind, pedestal } = await detectorOf(recorded(electrons(), camera));
    expect(kind).toBe("integrating");
    expect(Math.abs(pedestal.value - level)).toBeLessThan(0.2 * units);
  });

  test("is a background if the disk's variance is its level too", async () => {
    const detector = await detectorOf(counted(intensities(1e5).map((mean) => mean + 100)));
    expect([detector.kind, detector.darkRemoved]).toEqual(["counting", false]);
  });
});
