import { expect } from "bun:test";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageVersion } from "../../ffi/package.ts";
import { ANALYSES } from "../../src/analyses/registry.ts";
import { fixture, python, root, run, scratch, succeed, withPython } from "../support/tools.ts";

const PACKAGES = "import sysconfig; print(sysconfig.get_path('purelib'))";

withPython("the package installs into a new environment, finds its checkout's command, and works", () => {
  const cwd = scratch();
  const fresh = join(cwd, "venv/bin/python");
  succeed([python, "-m", "venv", "--without-pip", "venv"], { cwd });
  // NumPy, pip and the build's back end are borrowed, so that nothing is downloaded.
  const [own, borrowed] = [fresh, python].map((each) => succeed([each, "-c", PACKAGES]).trim());
  writeFileSync(join(own, "borrowed.pth"), borrowed);
  const installed = succeed([
    fresh,
    "-m",
    "pip",
    "install",
    "--no-index",
    "--no-build-isolation",
    join(root, "python"),
  ]);
  expect(installed).toContain(`Successfully installed stemkit-${packageVersion}`);

  const bin = scratch();
  symlinkSync(process.execPath, join(bin, "bun"));
  const words = [join(root, "test/python/use_package.py"), fixture(""), ...ANALYSES.map(({ name }) => name)];
  const { status, stderr } = run([fresh, ...words], {
    cwd,
    env: { PATH: `${bin}:/usr/bin:/bin`, STEMKIT_COMMAND: "" },
  });
  expect(status, stderr).toBe(0);
  expect(stderr).toContain("Ran 7 tests");
});
