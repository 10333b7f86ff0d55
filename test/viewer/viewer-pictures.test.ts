// The viewer's pictures: dragging, contrast, profiles and figures.
import { expect } from "bun:test";
import { decode } from "fast-png";
import { display, pattern, readFrame } from "../../mod.ts";
import { eventually, largestDifference } from "../support/tools.ts";
import { bandImage, NAME, page, proxy, scan, user, useViewer, visit } from "../support/viewed-folder.ts";
import { arrayIn, inBrowser } from "../support/viewer.ts";

const levelsIn = (pixels) => new Set(pixels.filter((_, at) => at % 4 === 0)).size;

useViewer({ semiangle: "0.025 rad" });

inBrowser("what is dragged is what the library computes, and what the offered command writes", async () => {
  await page.click(`#acquisitions [title^="<img"]`);
  await user.current();
  expect(await user.text("#name")).toBe(NAME);

  // With the server's answers held back, a whole drag must come down to its first and last requests.
  const before = proxy.requests.length;
  const slow = proxy.hold(/\/image\?/);
  await user.drag("pattern", [19, 22], [15, 27], 12);
  slow.end();
  await user.current();
  expect(proxy.requests.slice(before).filter((line) => line.includes("/image?")).length).toBe(2);
  const [row, col, radius] = await user.numbers("detector-row", "detector-col", "detector-outer");
  await user.drag("pattern", [row, col - radius], [row, col - 13]);
  expect([row, col, ...(await user.numbers("detector-outer"))].map(Math.round)).toEqual([15, 27, 13]);
  const band = await bandImage(scan);
  expect(await user.values("image")).toEqual(band);
  expect(arrayIn(await user.repeat("image"), "annulus")).toEqual(band);

  await page.selectOption("#image .colormap", "viridis");
  await user.type("#image .low", "900");
  await user.type("#image .high", "9000");
  const coloured = [...display.colorize(band, { limits: [900, 9000], colormap: "viridis" }).data];
  await eventually(async () => Bun.deepEquals(await user.pixels("image"), coloured));
  await page.click("#image .histogram");
  expect(await user.pixels("image")).not.toEqual(coloured);
  await user.press("#image .fft");
  expect(largestDifference((await user.values("image")).data, display.fftView(band).data)).toBeLessThan(1e-2);
  await user.press("#image .fft");

  await user.drag("image", [5, 5], [30, 9]);
  expect(await user.values("pattern")).toEqual(await readFrame(scan, 30, 9));
  await page.selectOption("#where", "region");
  await user.drag("image", [2, 38], [9, 27]);
  const mean = await pattern(scan.select({ region: { rows: [2, 10], cols: [27, 39] } }), "mean");
  expect(await user.values("pattern")).toEqual(mean);
});

inBrowser("a picture whose request is pending or refused is cleared or marked, and cannot be saved", async () => {
  await visit("stack");
  await user.drag("image", [1, 1], [1, 1]);
  await user.says("#pattern[data-picture=current] .caption", "Frame at (1, 1)");
  {
    using slow = proxy.hold(/pattern\?row=3/);
    await user.drag("image", [3, 5], [3, 5]);
    await slow.reached();
    await user.until("pattern", "stale");
    expect([await user.text("#pattern .caption b"), await user.canSave("pattern")]).toEqual(["Frame at (1, 1)", false]);

    using _slower = proxy.hold(/screening$/);
    await user.choose("thin");
    await user.until("image", "none");
    slow.end();
    await user.says("#pattern .notice", "Screening");
    expect([await user.text("#pattern .caption b"), await user.canSave("image")]).toEqual(["", false]);
  }
  await user.current();
  const caption = await user.text("#image .caption");
  {
    using _refusal = proxy.refuse(/\/image\?/, "A frame is damaged.");
    await user.type("#detector-row", "3");
    await user.says("#image[data-picture=stale] .failure", "A frame is damaged.");
    expect([await user.text("#image .caption"), await user.canSave("image")]).toEqual([caption, false]);
  }
  await user.type("#detector-row", "4");
  await user.says("#image[data-picture=current] .caption", "at (4,");
  expect(await user.text("#image .notice")).toBe("");
  const { width, height } = await page.locator("#image .values").boundingBox();
  expect(width / height).toBeCloseTo(30, 0);
});

inBrowser("one hot position and tiny values leave a usable contrast", async () => {
  await visit("faint");
  await user.current();
  expect(levelsIn(await user.pixels("image"))).toBeGreaterThan(60);
  const filledBins = await page.$eval("#image .histogram", (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 36, canvas.width, 1);
    return data.filter((alpha, at) => at % 4 === 3 && alpha > 0).length;
  });
  expect(filledBins).toBeGreaterThan(40);

  await user.drag("image", [6, 6], [6, 6]);
  await user.says("#pattern[data-picture=current] .caption", "Frame");
  const logLevels = levelsIn(await user.pixels("pattern"));
  await user.press("#pattern .log");
  expect(logLevels).toBeGreaterThan(levelsIn(await user.pixels("pattern")));
  await user.type("#pattern .low", "1");
  await user.says("#pattern .contrast .fault", "the lower one first");
});

inBrowser("a figure is large, keeps the field's shape, has a scale bar, and is named for what it shows", async () => {
  await visit(NAME);
  const png = await user.save("image", "png");
  expect(decode(png.bytes).width).toBe(1600);
  await user.press("#image .fft");
  const spectrum = await user.save("image", "svg");
  const [, width, height] = /<image width="([\d.]+)" height="([\d.]+)"/.exec(spectrum.bytes);
  expect(width / height).toBeCloseTo(1, 2);
  expect(String(spectrum.bytes)).toMatch(/class="scale-bar".*>1 Å⁻¹</s);
  expect([await user.text("#image .scale"), String(spectrum.bytes).includes("<img ")]).toEqual(["1 Å⁻¹", false]);
  await user.press("#image .fft");
  await user.type("#detector-outer", "12");
  const names = [png.name, spectrum.name, (await user.save("image", "svg")).name];
  expect(new Set(names.map((name) => name.slice(0, -4))).size).toBe(3);
  expect(names[2]).toMatch(/annulus_[\d.]+-12_at_/);
});

inBrowser("the keyboard moves several detectors, zooms, and draws a profile", async () => {
  await visit(NAME);
  await user.press("#add-detector");
  const [row, outer] = await user.numbers("detector-row", "detector-outer");
  for (const key of ["p", "ArrowDown", "ArrowDown", "["]) await page.keyboard.press(key);
  const [movedRow, movedOuter] = await user.numbers("detector-row", "detector-outer");
  expect([movedRow - row, movedOuter - outer].map(Math.round)).toEqual([2, -1]);
  const second = await bandImage(scan);
  expect(await user.values("image")).toEqual(second);
  await page.waitForFunction(
    () => document.querySelectorAll("#thumbnails :not(.stale) > canvas[width='40']").length === 2,
  );

  const whole = await page.locator("#image .values").boundingBox();
  for (const key of ["i", "+", "+", "d"]) await page.keyboard.press(key);
  const zoomed = await page.locator("#image .values").boundingBox();
  expect([zoomed.width / whole.width, (whole.x - zoomed.x) / whole.width]).toEqual([
    expect.closeTo(2, 1),
    expect.closeTo(0.625, 1),
  ]);
  await page.mouse.move(...(await user.placeOf("image", [15, 25])));
  expect(await user.text("#image .stage > .readout")).toBe(
    `${second.data[15 * 40 + 25]} counts · (15, 25) · 2.7 Å, 4.5 Å`,
  );

  await page.selectOption("#image .tool", "line");
  await user.drag("image", [12, 20], [12, 26]);
  const rows = String((await user.save("image", "csv")).bytes)
    .trim()
    .split("\r\n")
    .slice(1);
  expect(rows.map((line) => Number(line.split(",")[1]))).toEqual([...second.data.slice(500, 507)].map(Number));
  expect(Number(rows[6].split(",")[0])).toBeCloseTo(6 * 0.18, 6);

  await page.selectOption("#pattern .tool", "radial");
  const rings = String((await user.save("pattern", "csv")).bytes)
    .trim()
    .split("\r\n")
    .slice(1)
    .map((line) => line.split(",").map(Number));
  const [edgeMrad] = rings.find(([, mean]) => mean < rings[3][1] / 4);
  expect(edgeMrad).toBeWithin(24.5, 28.5);
});

inBrowser("a reload keeps all of that", async () => {
  const before = [await user.values("image"), await user.text("#image .profile span"), await user.text("#angles")];
  await page.reload();
  expect([await user.values("image"), await user.text("#image .profile span"), await user.text("#angles")]).toEqual(
    before,
  );
  expect(await page.inputValue("#settings-semiangle")).toBe("0.025 rad");
  for (const selector of ["#name", "#facts", "#image .caption", "#pattern .caption"])
    expect(await page.$eval(selector, (text) => text.scrollHeight > text.clientHeight + 1)).toBe(false);
});
