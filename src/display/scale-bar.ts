/** The longest round length (1, 2 or 5 times a power of ten) within a third of an image's width. */
export function scaleBarLength(width: number): number {
  const power = 10 ** Math.floor(Math.log10(width / 3));
  return power * ([5, 2].find((step) => step * power <= width / 3) ?? 1);
}
