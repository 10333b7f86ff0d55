// Every format that can be read. docs/extending.md says how to add one.
import type { InputFile } from "../../core/files.ts";
import type { Format } from "../format.ts";
import { findSuperblock } from "../hdf5/structure/signature.ts";

function startsWith(mark: string): (file: InputFile) => boolean {
  return (file) => file.read(0, mark.length).toString("latin1") === mark;
}

const ZARR_METADATA: readonly string[] = ["zarr.json", ".zarray", ".zgroup"];

/** It is HDF5, whose own mark would otherwise claim it. */
function isTopspin({ path }: InputFile): boolean {
  return /\.app5$/i.test(path);
}

/** Marks are tried in this order, and then endings. */
export const FORMATS: readonly Format[] = [
  { title: "NumPy .npy", endings: [".npy"], isMarked: startsWith("\x93NUMPY"), load: () => import("./npy.ts") },
  { title: "NumPy .npz", endings: [".npz"], load: () => import("./npz.ts") },
  {
    title: "stemkit's .resident",
    endings: [".resident"],
    isMarked: startsWith("STEMKIT-RESIDENT"),
    load: () => import("./resident.ts"),
  },
  { title: "Merlin .mib", endings: [".mib", ".hdr"], isMarked: startsWith("MQ1,"), load: () => import("./merlin.ts") },
  { title: "EMPAD .xml", endings: [".xml"], partEndings: [".raw"], load: () => import("./empad/empad.ts") },
  { title: "Gatan .dm3 and .dm4", endings: [".dm3", ".dm4"], load: () => import("./gatan/gatan.ts") },
  { title: "MRC", endings: [".mrc", ".mrcs"], load: () => import("./mrc/mrc.ts") },
  { title: "NanoMEGAS .blo", endings: [".blo"], isMarked: startsWith("IMGBLO"), load: () => import("./blo.ts") },
  { title: "Topspin .app5", endings: [".app5"], isMarked: isTopspin, load: () => import("./topspin.ts") },
  { title: "a TIFF stack", endings: [".tif", ".tiff", ".btf"], load: () => import("./tiff.ts") },
  {
    title: "Zarr (a folder or a zip, also .zspy, abTEM's and quantem's)",
    endings: [".zarr", ".zspy", ".zip"],
    partEndings: ZARR_METADATA,
    folderMarks: ZARR_METADATA,
    load: () => import("./zarr.ts"),
  },
  {
    title: "HDF5 (an ARINA master, EMD, HyperSpy, NeXus)",
    endings: [".h5", ".hdf", ".hdf5", ".he5", ".emd", ".hspy", ".nx", ".nxs", ".nexus", ".mat"],
    isMarked: (file) => findSuperblock(file) !== undefined,
    load: () => import("./hdf5.ts"),
  },
  { title: "bare frames (with --raw-shape)", partEndings: [".bin", ".dat"], load: () => import("./raw.ts") },
];
