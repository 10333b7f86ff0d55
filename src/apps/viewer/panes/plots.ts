import type { Plot } from "../../../analyses/presentation/presentation.ts";
import { svg } from "../../../core/display/markup.ts";
import { plotSvg } from "../../../core/display/plot.ts";
import type { Pair } from "../../../core/geometry.ts";
import { whenChanged } from "../dom.ts";

/** `size` is in the page's pixels. */
export function drawPlot(target: Element, plot: Plot | undefined, size: Pair, fontPx = 12): void {
  const [height, width] = size;
  whenChanged(target, [plot, height, width], () => {
    target.innerHTML =
      plot && width > 0
        ? svg`<svg viewBox="0 0 ${width} ${height}" role="img" aria-label="${plot.title}">${plotSvg(plot, size, fontPx)}</svg>`
            .text
        : "";
  });
}
