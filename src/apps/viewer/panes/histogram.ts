// The histogram under a picture, with the contrast's two ends to drag or to type.
import { histogramCounts, type Limits } from "../../../core/display/scale.ts";
import { indicesOf, stretchOf } from "../../../core/display/stretch.ts";
import { clamp } from "../../../core/maths.ts";
import { find, onDrag, setText, setValue, whenChanged } from "../dom.ts";
import type { Colours, Contrast } from "./contrast.ts";

/** How far it reaches beyond the automatic limits, as a share of their distance. Outliers fall in its end bins. */
const MARGIN = 0.15;
const BINS = 256;
const STRIP_PX = 8;

/** Between values and shares of the histogram's width. */
interface Axis {
  shareOf(value: number): number;
  valueAt(share: number): number;
}

function axisOf({ automatic, log }: Contrast): Axis {
  const stretch = stretchOf(automatic, log);
  const forward = (value: number): number => (log ? Math.sign(value) * Math.log1p(Math.abs(value * stretch)) : value);
  const back = (value: number): number => (log ? (Math.sign(value) * Math.expm1(Math.abs(value))) / stretch : value);
  const [low, high] = automatic.map(forward);
  const margin = MARGIN * (high - low) || 1;
  const first = low - margin;
  const width = high + margin - first;
  return { shareOf: (value) => (forward(value) - first) / width, valueAt: (share) => back(first + share * width) };
}

function drawBars(canvas: HTMLCanvasElement, contrast: Contrast, { palette }: Colours): void {
  const { values, automatic, limits, log } = contrast;
  const { width, height } = canvas;
  const axis = axisOf(contrast);
  const stretch = stretchOf(automatic, log);
  const range: Limits = [axis.valueAt(0) * stretch, axis.valueAt(1) * stretch];
  const counts = histogramCounts(log ? values.map((value) => value * stretch) : values, range, log);
  const binValues = Float32Array.from(counts, (_, bin) => axis.valueAt((bin + 0.5) / BINS));
  const indices = indicesOf(binValues, limits, log);
  const tallest = Math.sqrt(Math.max(1, ...counts));
  const binWidth = width / BINS;
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
  pen.clearRect(0, 0, width, height);
  pen.fillStyle = "#9aa0aa";
  for (const [bin, count] of counts.entries())
    pen.fillRect(bin * binWidth, height - STRIP_PX, binWidth, (-(height - STRIP_PX) * Math.sqrt(count)) / tallest);
  const strip = new ImageData(width, STRIP_PX - 1);
  for (let at = 0; at < strip.data.length; at++) {
    const bin = Math.floor(((at >> 2) % width) / binWidth);
    strip.data[at] = at % 4 === 3 ? 255 : palette[3 * indices[bin] + (at % 4)];
  }
  pen.putImageData(strip, 0, height - strip.height);
  pen.fillStyle = "#35c3f0";
  for (const limit of limits) pen.fillRect(clamp(axis.shareOf(limit), 0, 1) * (width - 3), 0, 3, height);
}

/** Enough digits to tell the limits well apart, however large they are for their distance. */
function shortened(value: number, [low, high]: Limits): number {
  const shared = Math.log10(Math.abs(value) / Math.abs(high - low));
  return Number(value.toPrecision(clamp(3 + (Number.isFinite(shared) ? Math.ceil(shared) : 0), 3, 12)));
}

export class Histogram {
  readonly #canvas: HTMLCanvasElement;
  readonly #inputs: readonly HTMLInputElement[];
  readonly #fault: HTMLElement;
  #contrast: Contrast | undefined;
  #factor = 1;

  /** `onLimits` is given none to go back to the automatic ones. */
  constructor(root: HTMLElement, onLimits: (limits: Limits | undefined) => void) {
    this.#canvas = find(".histogram", root);
    this.#inputs = [find(".low", root), find(".high", root)];
    this.#fault = find(".contrast .fault", root);
    find(".auto", root).onclick = this.#canvas.ondblclick = () => {
      this.#contrast = undefined;
      onLimits(undefined);
    };
    for (const input of this.#inputs) input.onchange = () => this.#typed(onLimits);
    onDrag(this.#canvas, (down) => {
      if (!this.#contrast) return undefined;
      const axis = axisOf(this.#contrast);
      const { limits } = this.#contrast;
      const { left, width } = this.#canvas.getBoundingClientRect();
      const shareAt = ({ clientX }: PointerEvent): number => (clientX - left) / width;
      const [low, high] = limits.map(axis.shareOf);
      const isLow = shareAt(down) < (clamp(low, 0, 1) + clamp(high, 0, 1)) / 2;
      const moved = (share: number): number => shortened(axis.valueAt(share), limits);
      return {
        move: (event) =>
          onLimits(
            isLow
              ? [moved(Math.min(shareAt(event), high - 0.01)), limits[1]]
              : [limits[0], moved(Math.max(shareAt(event), low + 0.01))],
          ),
      };
    });
  }

  #typed(onLimits: (limits: Limits) => void): void {
    const [low, high] = this.#inputs.map(({ valueAsNumber }) => valueAsNumber / this.#factor);
    setText(this.#fault, low < high ? "" : "The limits must be two numbers, the lower one first.");
    if (low < high) onLimits([low, high]);
  }

  /** The fields show the limits times `factor`. */
  draw(contrast: Contrast | undefined, colours: Colours, factor = 1): void {
    if (contrast !== this.#contrast) setText(this.#fault);
    this.#factor = factor;
    const [low, high] = contrast?.limits.map((limit) => limit * factor) ?? [Number.NaN, Number.NaN];
    const isAutomatic = String(contrast?.limits) === String(contrast?.automatic);
    for (const [end, limit] of [low, high].entries()) {
      const shown = isAutomatic ? shortened(limit, [low, high]) : Number(limit.toPrecision(7));
      const isLong = shown !== 0 && (Math.abs(shown) < 1e-3 || Math.abs(shown) >= 1e8);
      const input = this.#inputs[end];
      // A new picture must not wipe out a limit that is being typed.
      if (input !== document.activeElement) setValue(input, isLong ? shown.toExponential() : shown, contrast);
      input.disabled = !contrast;
    }
    this.#contrast = contrast;
    whenChanged(this.#canvas, [contrast, colours], () =>
      contrast ? drawBars(this.#canvas, contrast, colours) : this.#canvas.getContext("2d")?.reset(),
    );
  }
}
