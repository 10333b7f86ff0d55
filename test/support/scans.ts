// Tiny scans whose counts tell them apart.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { encodeNpy } from "../../mod.ts";

export const SIDE = 16;
/** Of the disk that each frame shows. */
export const DISK_PIXELS = 49;

/** Each frame is a disk about `centre`, with `level` counts in each of its pixels. */
export function diskScan(level, scan = [4, 5], centre = [8, 7]) {
  const frames = scan.reduce((a, b) => a * b);
  const inDisk = (at) => Math.hypot((Math.floor(at / SIDE) % SIDE) - centre[0], (at % SIDE) - centre[1]) <= 4;
  const data = Uint16Array.from({ length: frames * SIDE * SIDE }, (_, at) => (inDisk(at) ? level : 0));
  return { dtype: "uint16", shape: [...scan, SIDE, SIDE], data };
}

export function writeScan(path, level, scan = undefined) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, encodeNpy(diskScan(level, scan)));
  return path;
}
