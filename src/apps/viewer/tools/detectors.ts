// Virtual detectors on the pattern: their rings, the tool that moves them, and the fields for their numbers.
import type { Mark } from "../../../analyses/presentation/presentation.ts";
import type { Pair } from "../../../core/geometry.ts";
import { clamp } from "../../../core/maths.ts";
import { find, setText, setValue } from "../dom.ts";
import { formatDistance } from "../panes/readout.ts";
import type { Tool } from "../panes/stage.ts";
import type { Opened } from "../server/opened.ts";
import { type Band, MOST_DETECTORS } from "../state.ts";
import { state, update } from "../store.ts";

export const DETECTOR_COLOURS = ["blue", "red", "green", "yellow", "white"] as const;

const NUMBERS = ["row", "col", "inner", "outer"] as const;

/** So that the numbers on show are exactly those that are used. */
function rounded(band: Band): Band {
  return Object.fromEntries(NUMBERS.map((name) => [name, Number(band[name].toFixed(2))])) as Band;
}

/** Radii are in radii of the disk. */
function aroundDisk({ disk: { row, col, radiusPx } }: Opened, inner: number, outer: number): Band {
  return rounded({ row, col, inner: inner * radiusPx, outer: outer * radiusPx });
}

export function detectorsOf(opened: Opened): { bands: readonly Band[]; active: number } {
  const bands = state.detectors.length > 0 ? state.detectors : [aroundDisk(opened, 1, 2)];
  return { bands, active: Math.min(state.detector, bands.length - 1) };
}

function setBand(opened: Opened, index: number, band: Band): void {
  update({ detectors: detectorsOf(opened).bands.with(index, band), detector: index });
}

export function faultOf(band: Band): { name: keyof Band; message: string } | undefined {
  const missing = NUMBERS.find((name) => !Number.isFinite(band[name]));
  if (missing) return { name: missing, message: "A number is needed." };
  if (band.inner < 0) return { name: "inner", message: "The inner radius must be 0 or more." };
  if (band.inner > band.outer) return { name: "inner", message: "The inner radius must not exceed the outer one." };
  return undefined;
}

export function detectorMarks(opened: Opened): Mark[] {
  const { bands, active } = detectorsOf(opened);
  return bands.flatMap(({ row, col, inner, outer }, index) =>
    [inner, outer]
      .filter((radiusPx) => radiusPx > 0)
      .map(
        (radiusPx): Mark => ({
          kind: "circle",
          center: [row, col],
          radiusPx,
          colour: DETECTOR_COLOURS[index],
          dashed: index !== active,
        }),
      ),
  );
}

const radiusAt = ({ row, col }: Band, point: Pair): number => Math.hypot(point[0] - row, point[1] - col);

function resized(band: Band, by: number, inner: boolean): Band {
  return inner
    ? { ...band, inner: clamp(band.inner + by, 0, band.outer) }
    : { ...band, outer: Math.max(band.inner, band.outer + by) };
}

/** A drag takes an edge to resize it, and anything else to move it. The active detector comes first. */
export function detectorTool(opened: Opened): Tool {
  const { bands, active } = detectorsOf(opened);
  function set(index: number, band: Band): void {
    if (NUMBERS.every((name) => Number.isFinite(band[name]))) setBand(opened, index, rounded(band));
  }
  const moved = (band: Band, by: Pair): Band => ({ ...band, row: band.row + by[0], col: band.col + by[1] });
  return {
    name: "detector",
    title: "Move detector",
    grab(start, reachPx) {
      const covers = (index: number): boolean =>
        radiusAt(bands[index], start) > bands[index].inner - reachPx &&
        radiusAt(bands[index], start) < bands[index].outer + reachPx;
      const index = [active, ...bands.keys()].find(covers) ?? active;
      const from = bands[index];
      const [toInner, toOuter] = [from.inner, from.outer].map((radius) => Math.abs(radiusAt(from, start) - radius));
      const isInner = from.inner > 0 && toInner < toOuter;
      // A small disk must still have a middle to be moved by.
      if ((isInner ? toInner : toOuter) < Math.min(reachPx, from.outer / 2))
        return { move: (at) => set(index, resized(from, radiusAt(from, at) - radiusAt(from, start), isInner)) };
      return { move: (at) => set(index, moved(from, [at[0] - start[0], at[1] - start[1]])) };
    },
    nudge: (by) => set(active, moved(bands[active], by)),
    grow: (by, inner) => set(active, resized(bands[active], by, inner)),
    confirm: () => update({ detector: (active + 1) % bands.length }),
  };
}

export function drawDetectorForm(opened: Opened): void {
  const form = find("#detector");
  const { bands, active } = detectorsOf(opened);
  const band = bands[active];
  const fault = faultOf(band);
  for (const name of NUMBERS) {
    const input = find<HTMLInputElement>(`[name=${name}]`, form);
    setValue(input, band[name], active);
    input.onchange = () =>
      setBand(opened, active, { ...detectorsOf(opened).bands[active], [name]: input.valueAsNumber });
    input.ariaInvalid = String(fault?.name === name);
    setText(find(`#detector-${name}-fault`), fault?.name === name ? fault.message : "");
  }
  const { size, unit } = opened.pattern.scale;
  const angles = [band.inner, band.outer].map((radius) => formatDistance(radius * size[1], unit));
  setText(find("#angles"), unit === "px" || fault ? "" : angles.join(" to "));

  for (const preset of form.querySelectorAll<HTMLButtonElement>(".preset")) {
    const [inner, outer] = preset.value.split(",").map(Number);
    preset.onclick = () => setBand(opened, active, aroundDisk(opened, inner, outer));
  }
  Object.assign(find("#add-detector"), {
    disabled: bands.length >= MOST_DETECTORS,
    onclick: () => update({ detectors: [...bands, aroundDisk(opened, 0, 1 / bands.length)], detector: bands.length }),
  });
  Object.assign(find("#remove-detector"), {
    disabled: bands.length === 1,
    onclick: () => update({ detectors: bands.toSpliced(active, 1), detector: Math.max(0, active - 1) }),
  });
}
