// `make gpu-kit`: one archive that tests stemkit on a Linux machine with a GPU, and needs no network or compiler there.
import { cpSync, existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { revisionOf } from "../../bench/harness/measure.ts";
import { packageRoot } from "../../ffi/package.ts";
import { findWgpu } from "../../ffi/wgpu.ts";
import { releasedCuda } from "./cuda.ts";
import { crossBuild } from "./libraries.ts";
import { installedFolder, withDependencies } from "./packages.ts";
import { platformsNamed } from "./platforms.ts";
import { asScript, bunFor, emptyFolder, execute, RELEASE } from "./tools.ts";

const NAME = "stemkit-gpu-kit";
const MOST_BYTES = 64 * 2 ** 20;
/** Bun 1.5 is half as large again, and leaves no room for the rest. */
const BUN_VERSION = "1.4.5";
const FOR_TESTS_AND_BENCHMARKS = ["fast-check", "fast-png", "mitata"];
const LEFT_OUT = /^(fixtures\/(batches|bundles|crystals|nanobeam)|python)\/|\.png$/;

const RUN = `#!/bin/sh
case $0 in */*) here=\${0%/*} ;; *) here=. ;; esac
exec "$here/bun" "$here/scripts/on-gpu.ts" "$@"
`;

await asScript(async () => {
  const [linux] = platformsNamed(["linux-x64"]);
  const libraries = [await crossBuild(linux), await releasedCuda(), findWgpu()];
  const bun = bunFor(linux, BUN_VERSION);
  const kit = emptyFolder(join(RELEASE, NAME));
  const tracked = execute(["git", "ls-files", "-z"]).split("\0");
  const packages = withDependencies([
    packageRoot,
    ...FOR_TESTS_AND_BENCHMARKS.map((name) => installedFolder(name)),
  ]).slice(1);
  const paths = [
    ...tracked.filter((path) => path && !LEFT_OUT.test(path)),
    ...packages.map((folder) => relative(packageRoot, folder)),
  ];
  for (const path of paths.filter((each) => existsSync(join(packageRoot, each))))
    cpSync(join(packageRoot, path), join(kit, path), { recursive: true });
  mkdirSync(join(kit, "prebuilt"));
  for (const library of libraries)
    if (library) cpSync(library, join(kit, "prebuilt", basename(library)), { dereference: true });
  if (!findWgpu()) console.error("wgpu-native is left out: `make setup` did not install it.");
  cpSync(bun, join(kit, "bun"));
  writeFileSync(join(kit, "run"), RUN, { mode: 0o755 });
  writeFileSync(join(kit, "REVISION"), revisionOf());

  console.error("Compressing");
  const archive = `${kit}.tar.xz`;
  execute(["tar", "--use-compress-program=xz -T0 --x86 --lzma2=preset=4,dict=16MiB", "-cf", archive, NAME], RELEASE);
  rmSync(kit, { recursive: true });
  const { size } = statSync(archive);
  console.log(`${relative(packageRoot, archive)}: ${(size / 2 ** 20).toFixed(1)} MiB`);
  if (size >= MOST_BYTES) throw new Error("That is not under 64 MiB.");
});
