import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { isFolder } from "../../../core/files.ts";
import { byNumberedName, plural } from "../../../core/text.ts";
import { readJson } from "../../../output/bundle/format.ts";
import type { MovieOptions } from "../../../output/movie/movie.ts";
import { print, writingWithBar } from "../terminal.ts";
import * as parse from "../values.ts";
import { withWildcards } from "../wildcards.ts";

interface Flags extends MovieOptions {
  out: string;
  sort?: boolean;
}

/** A folder of bundles stands for them, less a series' average. */
function bundlesIn(path: string): string[] {
  if (existsSync(join(path, "manifest.json")) || !isFolder(path)) return [path];
  const isMember = (folder: string): boolean => {
    const manifest = readJson(folder, "manifest.json");
    return existsSync(join(folder, "manifest.json")) && !Object(manifest?.results).average;
  };
  const bundles = readdirSync(path)
    .map((name) => join(path, name))
    .filter(isMember);
  return bundles.length > 0 ? bundles.sort(byNumberedName) : [path];
}

async function run(given: string[], { out, sort, ...options }: Flags): Promise<void> {
  const { movie } = await import("../../../output/movie/movie.ts");
  const bundles = (sort ? given.toSorted(byNumberedName) : given).flatMap(bundlesIn);
  await writingWithBar((watching) => movie(bundles, out, { ...options, ...watching }));
  print(`Wrote ${out}: ${plural(bundles.length, "frame")}`);
}

export function addMovie(program: Command): void {
  const list = (text: string): string[] => text.split(",");
  program
    .command("movie")
    .description("make a GIF or MP4 movie from a series of saved results")
    .argument(
      "<BUNDLE...>",
      "the bundles to show, in order; a folder of bundles is taken in the order of the numbers in their names",
      withWildcards,
    )
    .option("--out <FILE>", "the file to write, ending in .gif, or in .mp4 if ffmpeg is installed", "movie.gif")
    .option("--sort", "put the bundles in the order of the numbers in their names")
    .option("--panels <LIST>", "which images to show side by side, such as adf,idpc,ssb/phase", list)
    .option("--fps <N>", "how many frames to show each second (default: 4)", parse.number)
    .option("--height <PIXELS>", "how tall each panel is, in pixels", parse.number)
    .option(
      "--colormap <NAME>",
      "the colour map: gray, heat, diverging, viridis, magma, inferno, plasma, cividis or turbo",
    )
    .option("--limits <LOW:HIGH>", "the values at the two ends of the colour map", parse.range)
    .option(
      "--percentiles <LOW:HIGH>",
      "put the ends of the colour map at these percentiles of the whole series (default: 0.2:99.8)",
      parse.range,
    )
    .option("--log", "show the images on a logarithmic scale")
    .option(
      "--labels <LIST>",
      "the text to write on each frame, separated by commas (default: the acquisitions' names)",
      list,
    )
    .option("--no-labels", "do not draw text or scale bars")
    .option("--overwrite", "replace the output file if it already exists")
    .action(run);
}
