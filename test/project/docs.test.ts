// Every example in the manual runs, and every link in it leads somewhere.
import { expect, test } from "bun:test";
import { cpSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as api from "../../mod.ts";
import { flagsOf } from "../../scripts/surface.ts";
import { day } from "../support/day.ts";
import { glass, recorded } from "../support/debye.ts";
import { examplesOf, pages, textOf } from "../support/manual.ts";
import { nanobeam } from "../support/nanobeam.ts";
import { polycrystal, randomGrains, ZIRCONIA } from "../support/polycrystal.ts";
import { deno, once, root, run, scratch } from "../support/tools.ts";

/** The page on extending shows fragments of the source too. */
const scriptsOf = (page) =>
  examplesOf(page, "ts", "json").filter(({ code }) => page !== "docs/extending.md" || code.includes('from "stemkit"'));

const files = once(async () => {
  const folder = scratch();
  const settings = { scanShape: [32, 40], detectorShape: [33, 36], radiusPx: 8.3, cellSteps: 32, stepAngstrom: 0.22 };
  await api.simulate(join(folder, "scan"), { ...settings, aberrations: { C10: -4 } });
  await api.save(nanobeam({ scanShape: [10, 12], rotationDeg: 20 }).scan, join(folder, "nanobeam.npy"));
  await api.save(recorded(glass(), { scanShape: [3, 4] }).scan, join(folder, "glass.npy"));
  const grains = randomGrains(2, ["Au", ZIRCONIA], 1);
  await api.save(
    polycrystal({ scan: [2, 4], at: (row) => [grains[row]], precessionDeg: 1 }),
    join(folder, "grains.npy"),
  );
  writeFileSync(join(folder, "oxide.cif"), ZIRCONIA.cif);
  cpSync(await day(["run_1", "run_2"]), join(folder, "day"), { recursive: true });
  return folder;
});

// The recipes depend on each other's files, and have a test of their own.
for (const page of pages.filter((each) => each !== "docs/recipes.md")) {
  for (const [i, { language, code }] of scriptsOf(page).entries()) {
    test.each([
      ["Bun", [process.execPath]],
      ["Deno", [deno, "run", "-A"]],
    ])(`example ${i + 1} of ${page} runs under %s`, async (_, runtime) => {
      const [cwd, name] = [scratch(), `example.${language}`];
      cpSync(await files(), cwd, { recursive: true });
      writeFileSync(join(cwd, name), code.replace('"stemkit"', JSON.stringify(join(root, "mod.ts"))));
      const isPipeline = language === "json" || code.includes("export default");
      const words = isPipeline
        ? [join(root, "src/apps/cli/main.ts"), "batch", "day", "--out", "out", "--pipeline", name]
        : [name];
      // Outside the project, Deno must be told where the packages are.
      const config = runtime[0] === deno ? ["--config", join(root, "deno.json")] : [];
      expect(run([...runtime, ...config, ...words], { cwd })).toMatchObject({ status: 0, stderr: "" });
    });
  }
}

const proseOf = (page) => textOf(page).replace(/^```.*?^```/gms, "");

const links = pages.flatMap((page) =>
  [...proseOf(page).matchAll(/\]\(([^)#]*)#?([^)]*)\)/g)].map(([, path, heading]) => ({
    page,
    target: path ? join(dirname(page), path) : page,
    heading,
  })),
);

test("links lead to files and headings that exist", () => {
  const anchorOf = (title) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, "")
      .replaceAll(" ", "-");
  const anchorsOf = (page) => [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) => anchorOf(title));
  const broken = ({ target, heading }) =>
    !existsSync(join(root, target)) || (heading && !anchorsOf(target).includes(heading));
  expect(links).toContainEqual({ page: "README.md", target: "docs/tutorial.md", heading: "" });
  expect(links.filter(broken)).toEqual([]);
});

test("every page and picture can be reached from the README", () => {
  const reached = new Set(["README.md"]);
  for (const page of reached) for (const link of links) if (link.page === page) reached.add(link.target);
  const pictures = readdirSync(join(root, "docs/images")).map((name) => `docs/images/${name}`);
  expect([...pages, ...pictures].filter((path) => !reached.has(path))).toEqual([]);
});

test("every export is used by an example that runs", () => {
  const scripts = pages.flatMap(scriptsOf).map(({ code }) => code);
  const uses = (code, name) => {
    const [statement = "", imported = ""] = /import \{([^}]*)\} from "stemkit";/.exec(code) ?? [];
    const word = (text) => new RegExp(`(?<![\\w."])${text}\\b`);
    return word(name.split(".")[0]).test(imported) && word(name).test(code.replace(statement, ""));
  };
  const names = [...Object.keys(api), ...Object.keys(api.display).map((name) => `display.${name}`)];
  expect(uses('import { open, read, readFrame } from "stemkit"; readFrame("read");', "read")).toBe(false);
  expect(names.filter((name) => !scripts.some((code) => uses(code, name)))).toEqual([]);
});

test("the commands in the manual have only flags that exist", async () => {
  const offered = await flagsOf(root);
  const typed = pages.flatMap((page) =>
    [...textOf(page).matchAll(/(?:^|`)(stemkit [a-z]+)( [^`#\n]*)?(?=[`#]|$)/gm)]
      // The flags of `run` are its module's, and the recipes try them.
      .filter(([line, command]) => line.includes(" --") && command !== "stemkit run")
      .flatMap(([, command, words]) =>
        words
          .split(" -- ")[0]
          .match(/(?<= )--[\w-]+/g)
          .map((flag) => [command, flag]),
      ),
  );
  expect(typed).toContainEqual(["stemkit ssb", "--fit"]);
  const exists = ([command, flag]) => offered[command]?.some((each) => each.split("=")[0] === flag);
  expect(typed.filter((each) => !exists(each))).toEqual([]);
});
