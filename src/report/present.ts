import type { ScreenResult } from "../screening/screen.ts";
import { presentScreen } from "./present-screen.ts";
import type { Presentation } from "./presentation.ts";

/** The result of any operation. Checking `operation` narrows it. */
export type AnyResult = ScreenResult;

export function present(result: AnyResult): Presentation {
  return presentScreen(result);
}
