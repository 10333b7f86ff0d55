import { expect } from "bun:test";
import { join } from "node:path";
import { save, screen, wrap } from "../../mod.ts";
import { diskScan } from "../support/scans.ts";
import { largestDifference, runPython, scratch, withPython } from "../support/tools.ts";

withPython("other programs find the direct beam where it is, in the pixels that were exported", async () => {
  const whole = await wrap(diskScan(50, [4, 5], [9, 6]), { voltageKv: 200, pixelMrad: 0.4 });
  const scan = whole.select({ detectorRegion: { rows: [2, 16], cols: [1, 16] } });
  const paths = ["a.hspy", "b.zspy", "c.zarr", "d.emd", "result.hspy"].map((name) => join(scratch(), name));
  for (const path of paths) await save(path.includes("result.") ? await screen(scan) : scan, path);
  const beams = JSON.parse(
    runPython("beam_of_exports.py", ...paths)
      .trim()
      .split("\n")
      .at(-1),
  );
  expect(
    largestDifference(
      beams.flat(),
      paths.flatMap(() => [7, 5]),
    ),
  ).toBeLessThan(0.05);
});
