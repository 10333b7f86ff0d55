import type { ParallaxResult } from "../parallax/parallax.ts";
import type { ScreenResult } from "../screening/screen.ts";
import type { SsbResult } from "../ssb/ssb.ts";
import { presentParallax, presentSsb } from "./present-phase.ts";
import { presentScreen } from "./present-screen.ts";
import type { Presentation } from "./presentation.ts";

/** The result of any operation. Checking `operation` narrows it. */
export type AnyResult = ScreenResult | SsbResult | ParallaxResult;

export function present(result: AnyResult): Presentation {
  if (result.operation === "screen") return presentScreen(result);
  return result.operation === "ssb" ? presentSsb(result) : presentParallax(result);
}
