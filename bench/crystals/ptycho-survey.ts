// How near `ptycho` comes to the true phase of the survey's crystals: blind, with every default.
import { readFileSync } from "node:fs";
import { open, ptycho } from "../../mod.ts";
import { median } from "../../src/core/maths.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { phaseAtPositions, scorePhase } from "../analyses/ptycho-score.ts";
import { printTable } from "../tables.ts";
import { drawCrystal, type Specimen, specimenOf } from "./specimens.ts";

/** Of the part of each scan that is reconstructed. */
const SIDE = 36;
const THICKNESSES_NM = [0, 1, 2.5, 4.5];

async function outcomeOf({ path, truth }: Specimen): Promise<Record<"correlation" | "scale" | "passes", number>> {
  const calibration = { voltageKv: truth.voltage, semiangleMrad: truth.semiangle, stepAngstrom: truth.step };
  using scan = await open(path, { ...calibration, region: { rows: [0, SIDE], cols: [0, SIDE] } });
  const result = await ptycho(scan);
  const truthPath = path.replace(/\.npy$/, "_phase.npy");
  const { data, shape } = decodeNpy(readFileSync(truthPath), truthPath);
  const phase = (data as Float32Array).filter((_, at) => at < SIDE * shape[1] && at % shape[1] < SIDE);
  return { ...scorePhase(phaseAtPositions(result), phase), passes: result.results.iterations };
}

function spreadOf(values: readonly number[], digits: number): string {
  const [middle, least, most] = [median(values), Math.min(...values), Math.max(...values)].map((value) =>
    value.toFixed(digits),
  );
  return `${middle} (${least} to ${most})`;
}

export async function surveyPtycho(count: number): Promise<void> {
  const specimens = await Array.fromAsync({ length: count }, (_, index) =>
    specimenOf(String(index).padStart(2, "0"), drawCrystal(index)),
  );
  const rows: string[][] = [];
  for (const [band, most] of THICKNESSES_NM.slice(1).entries()) {
    const outcomes: Awaited<ReturnType<typeof outcomeOf>>[] = [];
    for (const specimen of specimens.filter(
      ({ truth }) => truth.thickness > THICKNESSES_NM[band] && truth.thickness <= most,
    ))
      outcomes.push(await outcomeOf(specimen));
    if (outcomes.length === 0) continue;
    const cells = (["correlation", "scale", "passes"] as const).map((name) =>
      spreadOf(
        outcomes.map((outcome) => outcome[name]),
        name === "passes" ? 0 : 2,
      ),
    );
    rows.push([`Up to ${most} nm`, `${outcomes.length}`, ...cells]);
  }
  printTable(["Thickness", "Crystals", "Correlation", "Scale", "Passes"], rows);
}
