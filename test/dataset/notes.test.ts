import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { encodeNpy, open, save } from "../../mod.ts";
import { demo, failureOf, readJson, scratch } from "../support/tools.ts";

test("a note that was edited wrongly says so, even when the file cannot open without it", async () => {
  const folder = scratch();
  const [cube, notePath] = ["a.npy", "a.stemkit.json"].map((name) => join(folder, name));
  await save(await open(demo, { region: { rows: [0, 2], cols: [0, 3] } }), cube);
  const note = readJson(notePath);
  writeFileSync(notePath, JSON.stringify({ ...note, stepAngstrom: [null, 0.2] }));
  expect((await open(cube)).warnings).toEqual([expect.stringMatching(/note, stepAngstrom .* not used/)]);

  const shape = [6, ...note.detectorShape];
  writeFileSync(cube, encodeNpy({ dtype: "uint8", shape, data: new Uint8Array(shape[0] * shape[1] * shape[2]) }));
  writeFileSync(notePath, `${JSON.stringify(note)},`);
  expect((await failureOf(open(cube))).message).toMatch(/6 frames.*note beside the frames is damaged.*--scan/);
});
