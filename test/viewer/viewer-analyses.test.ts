// The viewer's tabs of analyses: fits, sliders, previews and doubts.
import { expect } from "bun:test";
import { openBundle, ssb } from "../../mod.ts";
import { eventually, largestDifference } from "../support/tools.ts";
import { bandImage, NAME, page, proxy, scan, server, user, useViewer, visit } from "../support/viewed-folder.ts";
import { arrayIn, inBrowser } from "../support/viewer.ts";

useViewer({ semiangle: "0.025 rad" });

inBrowser("Cancel stops a fit that was begun while a preview was on its way", async () => {
  await visit(NAME, "ssb");
  await user.current();
  using slow = proxy.hold(/GET \/api\/v1\/jobs\//);
  await page.fill("[aria-label='C10 slider']", "2");
  await slow.reached();
  expect(await user.canSave("image")).toBe(false);
  for (const [name, value] of [
    ["fit-order", "5"],
    ["objective", "variance"],
    ["trials", "100000"],
  ])
    await page.$eval(`#options-${name}`, (field, value) => Object.assign(field, { value }).onchange(), value);
  await user.press("#fit");
  slow.end();
  const fit = await eventually(async () =>
    (await server.json("jobs")).find(({ progress }) => /fit|search/.test(progress?.stage)),
  );

  // The page stays usable meanwhile.
  await user.tab("detectors");
  await user.type("#detector-inner", "2");
  expect(await user.values("image")).toEqual(await bandImage(scan));
  await user.tab("ssb");
  await user.press("#jobs li:has-text('SSB') button");
  await user.says("#image .notice", "Press Run");
  expect((await server.json(`jobs/${fit.id}`)).state).toBe("cancelled");
  expect((await server.json("jobs")).filter(({ state }) => state === "running")).toEqual([]);
  expect([await user.canSave("image"), page.url().includes("run=")]).toEqual([false, false]);
});

inBrowser("the sliders go on from a fit, and a bundle holds what is shown", async () => {
  await user.press("#reset");
  await user.press("#fit");
  await user.says("#image[data-picture=current] .caption", "--fit");
  expect((await user.numbers("probe-C10"))[0]).toBeWithin(-3.3, -2.7);
  await page.fill("[aria-label='C10 slider']", "6");
  const shown = await user.values("image");
  const [C10, C12, phi12, rotationDeg] = await user.numbers("probe-C10", "probe-C12", "probe-phi12", "probe-rotation");
  const { phase } = (await ssb(scan, { semiangleMrad: 25, aberrations: { C10, C12, phi12 }, rotationDeg })).arrays;
  expect([C10, largestDifference(shown.data, phase.data) < 2e-4]).toEqual([6, true]);

  expect((await openBundle(await user.bundle("image"))).arrays.phase).toEqual(shown);

  await user.press("#turn");
  const opposite = (await user.values("image")).data.map((value) => -value);
  expect(largestDifference(opposite, shown.data)).toBeLessThan(0.02 * Math.max(...shown.data));
});

inBrowser("a doubt stays with the image, through other tabs and the sliders", async () => {
  await visit("faint");
  await user.press("#pattern .warnings .lead:has-text('Rotation')");
  await page.waitForSelector("#options-rotation:focus");
  for (const [name, value] of Object.entries({ voltage: "300", semiangle: "25", step: "0.2" }))
    await user.type(`#settings-${name}`, value);
  await page.selectOption("#panel", "idpc");
  async function isInDoubt(title, doubt = /rotation|180|orientation/) {
    await user.says("#image[data-picture=current] .caption", title);
    expect(await user.text("#image .confidence")).toBe("low confidence");
    expect(await user.text("#image .warnings")).toMatch(doubt);
  }
  await isInDoubt("Integrated DPC");
  await user.tab("ssb");
  await isInDoubt("SSB", /only noise/);
  await page.fill("[aria-label='Rotation slider']", "40");
  await isInDoubt("--rotation 40", /only noise/);
  await user.tab("screen");
  await isInDoubt("Integrated DPC");
  expect(String((await user.save("image", "svg")).bytes)).toContain("low confidence");
});

inBrowser(
  "a ptychography shows its phase as it runs, outlasts a reload, and ends in the command's values",
  async () => {
    await visit(NAME, "ptycho");
    await user.type("#settings-region", "0:16,0:20");
    const options = { slices: "2", thickness: "2", aberrations: "C10=-3", rotation: "25", iterations: "100000" };
    for (const [name, value] of Object.entries(options)) await user.type(`#options-${name}`, value);
    await user.press("#run");
    await user.says("#image[data-picture=preview] .caption", "so far");
    const early = await user.pixels("image");
    await eventually(async () => !Bun.deepEquals(await user.pixels("image"), early));
    expect(await user.canSave("image")).toBe(false);
    await page.reload();
    await user.until("image", "preview");
    const started = async () => (await server.json("jobs")).filter(({ kind }) => kind === "ptycho");
    expect((await started()).length).toBe(1);

    await user.type("#options-iterations", "3");
    await user.until("image", "stale");
    await user.press("#run");
    const phase = await user.values("image");
    expect((await started()).map(({ state }) => state)).toEqual(["cancelled", "done"]);
    const bundle = await user.repeat("image");
    expect(phase).toEqual(arrayIn(bundle, "phase"));
    expect(await user.text("#image .confidence")).toMatch(/confidence/);
    await page.selectOption("#panel", "slice_1");
    await page.fill("#slice", "2");
    await user.says("#image[data-picture=current] .caption", "Slice 2");
    expect((await user.values("image")).data).toEqual(arrayIn(bundle, "slice_phases").data.slice(phase.data.length));
    await user.type("#settings-region", "");
  },
);

inBrowser("a strain map follows its dragged reference, equals the command's, and shows a frame's disks", async () => {
  await visit("strained", "strain");
  await user.type("#options-rotation", "0");
  await user.says("#image .caption", "from screening");
  await user.drag("image", [0, 0], [2, 6]);
  const fromTop = await user.values("image");
  expect(fromTop.data[5 * 7]).toBeCloseTo(0.02, 2);
  await user.drag("image", [1, 3], [4, 3]);
  await user.says("#image[data-picture=current] .caption", "--reference 3:6,0:7");
  const fromBottom = await user.values("image");
  expect(fromBottom.data[0]).toBeCloseTo(-0.02, 2);
  const bundle = await user.repeat("image");
  expect(fromBottom).toEqual(arrayIn(bundle, "strain_rr"));

  await page.selectOption("#image .tool", "probe");
  await user.drag("image", [4, 2], [4, 2]);
  const [first, end] = Array.from(arrayIn(bundle, "peak_offsets").data.slice(4 * 7 + 2), Number);
  await user.says("#pattern[data-picture=current] .caption", `Frame at (4, 2) ${end - first} disks`);
  const [x, y] = await user.placeOf("pattern", arrayIn(bundle, "peaks").data.slice(3 * first));
  const ring = await page.$eval("#pattern .marks path", (path) => path.getBoundingClientRect().toJSON());
  expect(Math.hypot(ring.x + ring.width / 2 - x, ring.y + ring.height / 2 - y)).toBeLessThan(1);
});
