// Every feature through every door: whether it is slower than its peer, and whether it grows faster than its job.
import { messageOf } from "../../src/core/errors.ts";
import { type Took, timed, WEIGHED_STEMKIT } from "../harness/contest.ts";
import { insist } from "../harness/gates.ts";
import { printTable } from "../tables.ts";
import { DOORS, timeThrough } from "./doors.ts";
import { FEATURES, type Feature } from "./features.ts";
import { inputOf, SIZES } from "./inputs.ts";

export interface Choices {
  readonly only?: readonly string[];
  readonly doors?: readonly string[];
  /** For a computer that is busy with other work. */
  readonly cpu?: boolean;
}

type Door = keyof typeof DOORS;

const OWN_DOORS = ["command", "TypeScript", "Python", "HTTP"] as const;
/** A Fourier transform grows a little faster than its data, and larger data leaves the cache. */
const GROWTH_ALLOWED = 1.25;
/** Less than these above a bare start is within the noise. */
const LEAST_SECONDS = 0.02;
const LEAST_MEMORY = 8 * 2 ** 20;

/** Prints two tables, and says whether nothing was flagged. */
export async function sweepFeatures({ only, doors = Object.keys(DOORS), cpu }: Choices): Promise<boolean> {
  for (const name of only ?? []) insist(name in FEATURES, `the rows are ${Object.keys(FEATURES).join(", ")}`);
  for (const door of doors) insist(door in DOORS, `the doors are ${Object.keys(DOORS).join(", ")}`);
  const secondsOf = (took: Took): number => (cpu ? took.cpuSeconds : took.wallSeconds);
  const shown = (took: Took): string => secondsOf(took).toFixed(2);
  // A command builds itself when it first runs.
  for (const name of ["screen", ...(only ?? Object.keys(FEATURES))]) timed([...WEIGHED_STEMKIT, name, "--help"]);
  const start = timed([...WEIGHED_STEMKIT, "screen", "--help"]);
  let flags = 0;
  function flagged(text: string, isBad: boolean, why: string): string {
    flags += Number(isBad);
    return isBad ? `${text}, **${why}**` : text;
  }

  /** A peer that two features share runs once. */
  const known = new Map<object, Map<string, Took | undefined>>();
  async function measured(door: Door, feature: Feature, size: keyof typeof SIZES): Promise<Took | undefined> {
    if (!doors.includes(door)) return undefined;
    const whose = (door === "peer" && feature.peer) || feature;
    const own = known.get(whose) ?? new Map<string, Took | undefined>();
    const key = `${door} ${size}`;
    if (!own.has(key))
      own.set(key, await timeThrough(door, feature, await inputOf(feature.specimen ?? "sheet", SIZES[size])));
    known.set(whose, own);
    return own.get(key);
  }
  const SCREENING = { sheet: FEATURES.screen, gold: { ...FEATURES.screen, specimen: "gold" } } as const;

  async function timesOf(feature: Feature): Promise<string[]> {
    const { peer, specimen = "sheet" } = feature;
    const other = await (peer
      ? measured("peer", feature, peer.isSlow ? "small" : "larger")
      : measured("command", SCREENING[specimen], "larger"));
    const cells: string[] = [];
    for (const door of OWN_DOORS) {
      const [small, larger] = [await measured(door, feature, "small"), await measured(door, feature, "larger")];
      const ours = peer?.isSlow ? small : larger;
      const isSlower = Boolean(peer && other && ours && secondsOf(ours) > secondsOf(other));
      cells.push(small && larger ? flagged(`${shown(small)} / ${shown(larger)}`, isSlower, "slower") : "");
    }
    return [...cells, peer?.title ?? "`screen`", other ? `${shown(other)}${peer?.isSlow ? ", small" : ""}` : ""];
  }

  async function growthOf(feature: Feature): Promise<string[]> {
    const door = feature.words ? "command" : "HTTP";
    const small = await measured(door, feature, "small");
    if (!small) return [];
    const bare = { seconds: feature.words ? secondsOf(start) : 0, memory: start.peakMemory };
    const cells = [`${Math.round(small.peakMemory / 2 ** 20)} MiB`];
    for (const size of ["positions", "pixels"] as const) {
      const large = (await measured(door, feature, size)) as Took;
      const [from, to] = [SIZES.small, SIZES[size]].map(({ rows, cols, side }) => rows * cols * side ** 2);
      const growths = [
        Math.max(LEAST_SECONDS, secondsOf(large) - bare.seconds) /
          Math.max(LEAST_SECONDS, secondsOf(small) - bare.seconds),
        Math.max(LEAST_MEMORY, large.peakMemory - bare.memory) / Math.max(LEAST_MEMORY, small.peakMemory - bare.memory),
      ];
      const figures = [`${shown(large)} s`, `${Math.round(large.peakMemory / 2 ** 20)} MiB`];
      for (const [i, growth] of growths.entries())
        cells.push(
          flagged(`${figures[i]} (${growth.toFixed(1)} ×)`, growth > (GROWTH_ALLOWED * to) / from, "too steep"),
        );
    }
    return cells;
  }

  const [times, growths]: string[][][] = [[], []];
  for (const name of only ?? Object.keys(FEATURES)) {
    try {
      times.push([`\`${name}\``, ...(await timesOf(FEATURES[name]))]);
      growths.push([`\`${name}\``, ...(await growthOf(FEATURES[name]))]);
      console.error([...(times.at(-1) ?? []), ...(growths.at(-1) ?? []).slice(1)].join(" | "));
    } catch (error) {
      console.error(`${name}: ${messageOf(error)}`);
      times.push([flagged(`\`${name}\``, true, "failed")]);
    }
  }
  const unit = cpu ? "s of CPU" : "s";
  printTable(["Feature", `Command, ${unit}`, ...OWN_DOORS.slice(1), "Beside", "Its time"], times);
  console.log();
  printTable(["Feature", "Memory when small", "10 × the positions", "Memory", "16 × the pixels", "Memory"], growths);
  return flags === 0;
}
