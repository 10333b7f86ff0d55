// The Python environments that benchmarks use.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../ffi/build.ts";
import { packageRoot } from "../../ffi/package.ts";

/** abTEM, quantem and zarr need a newer NumPy than py4DSTEM allows, so they have environments of their own. */
const ENVIRONMENTS = {
  abtem: ["abtem"],
  screening: ["numpy<2", "h5py", "hdf5plugin", "libertem", "py4dstem"],
  live: ["libertem-live", "flask", "hdf5plugin", "pyzmq", "cbor2"],
  // It needs Python 3.12 or later.
  ptyrad: ["ptyrad"],
  pyxem: ["pyxem==0.21.0"],
  quantem: ["quantem", "hdf5plugin"],
  zarr: ["zarr>=3", "h5py", "hdf5plugin", "tifffile", "imagecodecs"],
};

/** `STEMKIT_SCREENING_PYTHON` and its like name environments that are already there. */
export async function pythonOf(name: keyof typeof ENVIRONMENTS): Promise<string> {
  const folder = join(packageRoot, ".tools", `peers-${name}`);
  const python = process.env[`STEMKIT_${name.toUpperCase()}_PYTHON`] ?? join(folder, "bin", "python");
  if (existsSync(python)) return python;
  console.error(`Installing ${ENVIRONMENTS[name].join(", ")} into ${folder}`);
  await run(["python3", "-m", "venv", folder]);
  await run([python, "-m", "pip", "install", "-q", ...ENVIRONMENTS[name]]);
  return python;
}
