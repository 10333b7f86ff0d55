// What the manual of a release showed is still offered, unless the changelog says that it was removed. What users stored
// with it still opens. Additions are free.
import { describe, expect, test } from "bun:test";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { batch, encodeNpy, open, openBundle, read, saveBundle } from "../../mod.ts";
import { flagsOf, routesOf, storedOf, typesOf, valuesOf } from "../../scripts/surface.ts";
import { day } from "../support/day.ts";
import { fixture, once, readJson, readNpy, root, scratch } from "../support/tools.ts";

/** The names in code that follow "Removed:" in a changelog's paragraph or cell. Any other mention excuses nothing. */
const removedIn = (changelog) =>
  [...changelog.matchAll(/Removed: ((?:`[^`]+`(?:,| and)?\s*)+)/g)].flatMap(([, names]) =>
    [...names.matchAll(/`([^`]+)`/g)].map(([, name]) => name),
  );

function missingFrom(present, released, removed = []) {
  const isOwed = (name) => !name.split(/[ =]/).some((word) => removed.includes(word));
  return Object.entries(released).flatMap(([subject, names]) =>
    present[subject]
      ? names.filter((name) => !present[subject].includes(name) && isOwed(name)).map((name) => `${subject}: ${name}`)
      : [subject].filter(isOwed),
  );
}

test("a lost name or subject is noticed, unless the changelog gives it as removed", () => {
  const released = { kept: ["--a=", "b", "c.d"], lost: [] };
  const present = { kept: ["b", "c"], added: ["d"] };
  expect(missingFrom(present, released)).toEqual(["kept: --a=", "kept: c.d", "lost"]);
  const removed = removedIn("Removed: `--a` and `lost`. Use `c.d`.");
  expect(missingFrom(present, released, removed)).toEqual(["kept: c.d"]);
});

const removed = removedIn(readFileSync(join(root, "CHANGELOG.md"), "utf8"));
const [values, types, flags, routes] = [valuesOf, typesOf, flagsOf, routesOf].map((of) => once(() => of(root)));

describe.each(readdirSync(fixture("releases")))("%s", (name) => {
  const released = readJson(fixture(`releases/${name}`));

  test.each([
    ["values", values],
    ["types", types],
    ["flags", flags],
    ["routes", routes],
    ["stored", () => storedOf(root, Object.keys(released.stored))],
  ])("nothing is missing: %s", async (part, surfaceOf) => {
    expect(released[part]).not.toBeEmpty();
    expect(missingFrom(await surfaceOf(), released[part], part === "stored" ? [] : removed)).toEqual([]);
  });
});

const BUNDLES = [...new Bun.Glob("bundles/**/manifest.json").scanSync(fixture(""))].map((path) => join(path, ".."));

test.each([...BUNDLES, "batches/v1/scan"])("%s opens with the values that it stores", async (name) => {
  const { operation, source, parameters, results, warnings, arrays } = readJson(fixture(`${name}/manifest.json`));
  const bundle = await openBundle(fixture(name));
  expect(bundle).toMatchObject({ operation, source, parameters, results, warnings });
  expect(Object.keys(bundle.arrays)).toEqual(Object.keys(arrays));
  for (const [array, values] of Object.entries(bundle.arrays)) {
    expect(Buffer.from(encodeNpy(values))).toEqual(readFileSync(fixture(`${name}/arrays/${array}.npy`)));
  }
  const again = scratch();
  await saveBundle(bundle, again);
  expect(readdirSync(join(again, "images"))).toContainValues(readdirSync(fixture(`${name}/images`)));
});

const SAVED = ["saved/v1_master.h5", "saved/v1.emd", "saved/v1.npy", "resident/v1.resident"];

test.each(SAVED)("%s opens with its counts and its note", async (name) => {
  using saved = await open(fixture(name));
  expect((await read(saved)).data).toEqual(readNpy(fixture("saved/v1.npy")).data);
  expect(saved).toMatchObject({
    scanShape: [2, 3],
    detectorShape: [33, 36],
    calibration: { voltageKv: { value: 300 }, semiangleMrad: { value: 25 } },
    narrowing: { from: "uint16", kind: "browse-only", changed: 1266 },
    warnings: [expect.stringContaining("1266")],
  });
});

test("a later batch into batches/v1 keeps its record, and lists it", async () => {
  const out = scratch();
  cpSync(fixture("batches/v1"), out, { recursive: true });
  await batch(await day(["later"]), { out });
  expect(readJson(join(out, ".batch/items/scan.json"))).toEqual(readJson(fixture("batches/v1/.batch/items/scan.json")));
  expect(await Bun.file(join(out, "index.html")).text()).toContain("scan/report.html");
});
