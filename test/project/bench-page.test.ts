// Figures from several computers are never mixed, and each says where it is from.
import { expect, test } from "bun:test";
import { readRecords } from "../../bench/harness/record.ts";
import { pageOf, withHeadlines } from "../../bench/page.ts";
import { recordOf } from "../../bench/registry.ts";

const ALDER = { computer: "Alder(R) Processor @ 2GHz, 2 cores, 8 GiB, linux", date: "2030-01-01" };
const BIRCH = { computer: "Birch, 2 cores, 8 GiB, linux", date: "2030-01-02" };

const measured = (where, times) =>
  Object.entries(times).map(([id, p50Ms]) => ({
    ...recordOf(id, readRecords()),
    ...where,
    threads: 2,
    fixtureHash: "0".repeat(16),
    p50Ms,
  }));
const headlines = (records) => withHeadlines("<!-- headlines -->\n<!-- /headlines -->", records);
const screeningOf = (records) =>
  pageOf(records)
    .split(/^## /m)
    .find((section) => section.startsWith("Screening"));

const records = [
  ...measured(ALDER, { screen: 500, "screen/call": 400, "screen/numpy": 4000, "screen/libertem": 6000, ssb: 10 }),
  ...measured(BIRCH, { screen: 100, "screen/call": 80, "screen/numpy": 300, "ssb/quantem": 900, "full/screen": 700 }),
];

test("a headline is from the latest computer that measured both of its sides, and names it", () => {
  expect(headlines(records)).toMatch(/takes 700 ms .* \(Birch\)/);
  expect(headlines(records)).toContain("h5py with NumPy | 100 ms | 3 × | Birch |");
  expect(headlines(records)).toContain("LiberTEM | 500 ms | 12 × | Alder 2GHz |");
  expect(headlines(records)).toContain("quantem's | pending | pending |");
});

test("two computers give no ratio, even on one day", () => {
  const apart = [
    ...measured(ALDER, { screen: 500 }),
    ...measured({ ...BIRCH, date: ALDER.date }, { "screen/numpy": 4000 }),
  ];
  expect(headlines(apart)).not.toContain("×");
  expect(screeningOf(apart)).not.toContain("× |");
});

test("a table is from the latest of the computers that measured most of it, and names it", () => {
  expect(screeningOf(records)).toContain(`on ${BIRCH.computer}`);
  const table = screeningOf([...records, ...measured(ALDER, { "screen/baseline": 3000 })]);
  expect(table.match(/\| [\d.]+ m?s \|/g)).toEqual(["| 500 ms |", "| 3 s |", "| 4 s |", "| 6 s |", "| 400 ms |"]);
  expect(table).toMatch(/\| LiberTEM \| 6 s \|.*\| 12 × \|/);
  expect(table).toContain("| py4DSTEM | pending |");
  expect(table).toContain(`on ${ALDER.computer}, on ${ALDER.date}`);
});

test("the page lists the targets that were missed, and no others", () => {
  expect(pageOf(records).match(/^- .*/gm)).toEqual([
    "- Screening, against h5py with NumPy: 3 times as fast, for a target of 5 (Birch).",
  ]);
});
