// The viewer's settings, and how the page meets wrong numbers, missing files and restarts.
import { expect } from "bun:test";
import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { open, readFrame } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { eventually, fixture } from "../support/tools.ts";
import {
  bandImage,
  folder,
  NAME,
  page,
  proxy,
  restart,
  server,
  stack,
  user,
  useViewer,
  visit,
  writeNpy,
} from "../support/viewed-folder.ts";
import { arrayIn, inBrowser } from "../support/viewer.ts";

useViewer();

inBrowser("--scan applies to the scan that lacks a shape, and another gets its own in the page", async () => {
  await user.says(`#acquisitions [title^="<img"]`, "32 × 40");
  await visit("stack");
  await user.current();
  expect(await user.values("image")).toEqual(await bandImage(stack));

  await visit("other");
  await user.type("#settings-scan", "8 by 6");
  await user.says("#settings-scan-fault", "ROWSxCOLS");
  await user.type("#settings-scan", "8x5");
  await user.says("#pattern .failure", "flyback frame");
  await user.press("#pattern .failure .lead");
  await page.keyboard.type("1\t");
  await user.type("#settings-region", "1:8,0:5");
  await user.type("#settings-scan-bin", "2");
  await user.type("#settings-bin", "2");
  await user.says("#facts", "4 × 3 positions of 8 × 8");
  const selection = { scanShape: [8, 5], flyback: 1, region: { rows: [1, 8], cols: [0, 5] }, scanBin: 2, bin: 2 };
  const selected = await open(join(folder, "other.npy"), selection);
  expect(await user.values("image")).toEqual(await bandImage(selected));
  await user.drag("image", [3, 2], [3, 2]);
  const corner = await readFrame(selected, 3, 2);
  expect(await user.values("pattern")).toEqual(corner);
  expect(arrayIn(await user.repeat("pattern"), "max_dp").data).toEqual(corner.data);
});

inBrowser("an open page drops its settings when a new scan takes the old one's name", async () => {
  const write = (level) => writeNpy("again.npy", [4, 6, 16, 16], (at) => level + (at % 7));
  const listed = async () => (await server.json("acquisitions")).find(({ name }) => name === "again");
  write(1);
  await eventually(listed);
  await visit("again");
  await user.type("#settings-bin", "2");
  await user.says("#facts", "positions of 8 × 8");
  await eventually(async () => (await listed()).saved);
  write(2);
  await user.says("#facts", "positions of 16 × 16");
  expect(await page.inputValue("#settings-bin")).toBe("");
  rmSync(join(folder, "again.npy"));
});

inBrowser("a wrong number gets a message by its field, and is never used", async () => {
  await visit(NAME);
  await user.current();
  await user.type("#detector-inner", "30");
  await user.says("#detector-inner-fault", "must not exceed the outer");
  expect([await user.numbers("detector-inner"), await user.canSave("image")]).toEqual([[30], false]);
  await user.type("#detector-inner", "3");

  await user.tab("ssb");
  await user.says("#image .failure .lead", "Semiangle");
  await user.type("#settings-semiangle", "25000");
  await user.says("#settings-semiangle-fault", "If that is in µrad, give 25");
  await user.until("image", "none");
  await user.type("#settings-semiangle", "0.025 rad");
  await user.current();
  expect(await user.text("#settings-semiangle-fault")).toBe("");
  await user.press("#options-box summary");
  await user.type("#options-depth", "-2");
  await user.says("#options-depth-fault", "0 or more");
  expect(await user.canSave("image")).toBe(false);
});

inBrowser("the page recovers from a restart, and settings outlast it, away from the data", async () => {
  const files = readdirSync(folder, { recursive: true });
  await visit(NAME, "ssb");
  const before = await user.values("image");
  await server[Symbol.asyncDispose]();
  await user.says("#problem", "does not answer");
  const [title, banner] = await Promise.all(["#name", "#problem"].map((id) => page.locator(id).boundingBox()));
  expect(banner.y).toBeGreaterThanOrEqual(title.y + title.height);
  await page.selectOption("#panel", "fft");
  await user.says("#image[data-picture=stale] .failure", "does not answer");

  await restart([]);
  await page.waitForSelector("#problem", { state: "hidden" });
  await user.says("#image[data-picture=current] .caption", "Fourier");
  await page.selectOption("#panel", "phase");
  expect(await user.values("image")).toEqual(before);
  await visit("other");
  await user.says("#facts", "4 × 3 positions of 8 × 8");
  expect(readdirSync(folder, { recursive: true })).toEqual(files);
  expect(files.filter((name) => /settings|\.json$/.test(name))).toEqual([]);
});

inBrowser("a missing shard is named, and the page follows its arrival", async () => {
  await visit("cut/demo");
  await user.says("#pattern .failure", "cut/demo_data_000002.h5");
  cpSync(fixture("demo_data_000002.h5"), join(folder, "cut/demo_data_000002.h5"));
  await user.current();
});

inBrowser("data that is too large is offered a step that works, behind a token", async () => {
  const random = new Random(2);
  writeNpy("large.npy", [48, 64, 48, 48], () => random.uniform());
  await restart(["--memory", "256MiB"], "");
  await user.says("#problem", "needs its token");
  await page.goto(server.link.replace(server.url, proxy.url));
  await user.choose("large");
  expect(page.url()).not.toContain("token");
  expect(await page.context().cookies()).toEqual([]);
  await page.reload();
  await user.says("#image .failure", "MiB");
  await user.press("#image .failure button:has-text('Bin the detector')");
  await user.current();
  const bin = Number(await page.inputValue("#settings-bin"));
  expect(await user.values("image")).toEqual(await bandImage(await open(join(folder, "large.npy"), { bin })));
});
