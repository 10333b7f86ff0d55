// Text in SVG. No font is at hand when a drawing is laid out, so widths are estimated for Arial and its likes.
import { type Markup, svg } from "./markup.ts";

const WIDTHS_EM: readonly (readonly [RegExp, number])[] = [
  [/[ijl'|]/, 0.23],
  [/[ftI .,:;/![\]]/, 0.28],
  [/[r()\-²³¹⁻°]/, 0.34],
  [/[mMW%@]/, 0.89],
  [/[w\p{Lu}]/u, 0.72],
  [/[\u3000-\ud7af\uff00-\uff60]/, 1],
];

export function textWidth(text: string, fontSize: number): number {
  let ems = 0;
  for (const letter of text) ems += WIDTHS_EM.find(([letters]) => letters.test(letter))?.[1] ?? 0.57;
  return ems * fontSize;
}

export interface TextStyle {
  readonly anchor?: "start" | "middle" | "end";
  /** Reads upward. */
  readonly upright?: boolean;
}

/** `y` is the baseline. */
export function text(x: number, y: number, words: string | Markup, { anchor, upright }: TextStyle = {}): Markup {
  const turn = upright && svg` transform="rotate(-90 ${x} ${y})"`;
  return svg`<text x="${x}" y="${y}"${anchor && svg` text-anchor="${anchor}"`}${turn}>${words}</text>`;
}

/** Edges text with a dark line, so that it can be read on any picture. */
export function outlined(texts: Markup | readonly Markup[], colour: string, fontSize: number): Markup {
  return svg`<g fill="none" stroke="#000" stroke-opacity="0.7" stroke-width="${fontSize / 5}" stroke-linejoin="round">${texts}</g><g fill="${colour}">${texts}</g>`;
}
