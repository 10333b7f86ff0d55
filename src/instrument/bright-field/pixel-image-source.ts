// The bright-field pixels' images over the scan, as many at a time as memory allows.

import type { PixelImageDtype, PixelImages } from "../../compute/backend.ts";
import { sizeOf } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import { reduceScan } from "../../dataset/reduce-scan.ts";
import { correctedFrames } from "./corrected-frames.ts";
import type { BrightField } from "./field.ts";
import { likelyPixelImageDtype, type MemoryPlan } from "./memory-plan.ts";

export class PixelImageSource {
  readonly field: BrightField;
  readonly plan: MemoryPlan;
  /** How often the file has been read. */
  passes = 0;
  #dtype: PixelImageDtype;
  #held: { pixelImages: PixelImages; first: number } | undefined;

  constructor(field: BrightField, plan: MemoryPlan) {
    this.field = field;
    this.plan = plan;
    this.#dtype = likelyPixelImageDtype(field);
  }

  /** Pixel images that include the batch that starts at pixel `first`, and where in them it starts. */
  async holding(first: number, control: Control): Promise<{ pixelImages: PixelImages; offset: number }> {
    const { view, pixels, correction } = this.field;
    const { batch, pixelImageBytes, backend } = this.plan;
    while (!this.#held || first < this.#held.first || first >= this.#held.first + this.#held.pixelImages.count) {
      const fitting = Math.floor(pixelImageBytes / (area(view.scanShape) * sizeOf(this.#dtype)));
      const [start, count] = fitting >= pixels.length ? [0, pixels.length] : [first, fitting - (fitting % batch)];
      const part = pixels.subarray(start, start + count);
      const corrected = correction && correctedFrames(view, backend, part, correction);
      const wanted = { pixels: corrected?.pixels ?? part, dtype: this.#dtype, recycle: this.#held?.pixelImages };
      this.#held = undefined;
      this.passes++;
      const { pixelImages } = await (corrected
        ? backend.reduce(corrected.stream, { correction: corrected.correction, pixelImages: wanted }, control)
        : reduceScan(view, backend, { pixelImages: wanted }, control));
      if (pixelImages) this.#held = { pixelImages, first: start };
      else this.#dtype = this.#dtype === "uint8" ? "uint16" : "float32";
    }
    return { pixelImages: this.#held.pixelImages, offset: first - this.#held.first };
  }

  /** Frees the pixel images. They are read again if they are needed. */
  [Symbol.dispose](): void {
    this.#held?.pixelImages[Symbol.dispose]();
    this.#held = undefined;
  }
}
