// The pages that a reader follows step by step: each command runs as typed, and prints what the page shows.
import { expect, test } from "bun:test";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { decode } from "fast-png";
import { examplesOf } from "../support/manual.ts";
import { startServer } from "../support/server.ts";
import { fixture, python, readNpy, root, scratch, succeed, withPython } from "../support/tools.ts";

const NUMBER = /(?<![a-z\d])-?\d[\d,]*(?:\.\d+)?/gi;
const numbersIn = (line) => (line.match(NUMBER) ?? []).map((text) => Number(text.replaceAll(",", "")));
const wordsIn = (line) => line.replace(NUMBER, "#").replace(/\s+/g, " ").trim();

/** A page may cut a line short. Numbers may differ by 1%, since processors round differently. */
const shows = (printed, shown) =>
  wordsIn(printed).startsWith(wordsIn(shown)) &&
  numbersIn(shown).every((value, i) => Math.abs(numbersIn(printed)[i] - value) <= 0.01 * Math.abs(value));

test("an output with another word or number is not the one shown", () => {
  const printed = ["C10 -7.72 nm (fitted)", "C10 7.71 nm", "C10 -7.9 nm", "C12 -7.71 nm", "C10 -7.71 Å"];
  expect(printed.filter((line) => shows(line, "  C10   -7.71 nm"))).toEqual(["C10 -7.72 nm (fitted)"]);
});

/** Follows a page in a stand-in for a checkout, and returns the folder where it ends. */
function follow(page, { server } = {}) {
  const bin = scratch();
  symlinkSync(join(root, "bin/stemkit.js"), join(bin, "stemkit"));
  const env = {
    PATH: `${bin}:${dirname(process.execPath)}:${process.env.PATH}`,
    STEMKIT_TOKEN: server?.token,
    PYTHONUTF8: "1",
    PYTHONPATH: join(root, "python"),
  };
  let cwd = scratch();
  symlinkSync(fixture(""), join(cwd, "fixtures"));
  const examples = examplesOf(page, "sh", "python").filter(({ runs }) => runs);
  expect(examples.some(({ shown }) => shown)).toBe(true);
  for (const { language, code, shown = "" } of examples) {
    const command =
      language === "sh"
        ? ["sh", "-ec", `exec 2>&1\n${code}pwd`]
        : [python, "-c", code.replace("http://127.0.0.1:4747", server?.url)];
    const printed = succeed(command, { cwd, env }).trimEnd().split("\n");
    if (language === "sh") cwd = printed.pop();
    const missing = shown.split("\n").filter((line) => line && !printed.some((each) => shows(each, line)));
    expect(missing, `${code}printed:\n${printed.join("\n")}`).toEqual([]);
  }
  return cwd;
}

test("the tutorial leads to a phase that has the true atoms, and to its figure", () => {
  const folder = follow("docs/tutorial.md");
  const truth = readNpy(fixture("crystals/mos2_phase.npy"));
  const peak = Math.max(...truth.data);
  const [, cols] = truth.shape;
  const meanOnAtoms = (bundle) => {
    const { data } = readNpy(join(folder, bundle, "arrays/phase.npy"));
    const atoms = [...truth.data.keys()].filter((at) => truth.data[at] > peak / 2);
    return atoms.reduce((sum, at) => sum + data[16 * cols * Math.floor(at / cols) + 4 * (at % cols)], 0) / atoms.length;
  };
  expect(meanOnAtoms("mos2_ssb")).toBeGreaterThan(0.2);
  expect(meanOnAtoms("unfitted")).toBeLessThan(0.1);
  for (const path of ["mos2_screen/report.html", "mos2_ssb/images/phase.png"]) {
    expect(existsSync(join(folder, path)), path).toBe(true);
  }
  expect(decode(readFileSync(join(folder, "figure.png"))).width).toBe(2126);
});

test("the good fit and the bad ones are judged as the manual says", () => void follow("docs/judging-a-fit.md"));

withPython("Python works as the manual says", async () => {
  await using server = await startServer(fixture("crystals"));
  follow("docs/python.md", { server });
});
