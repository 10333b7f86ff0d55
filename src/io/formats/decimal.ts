// Numbers in text that Windows programs wrote, in their user's language.

/** Only a second mark shows that the first one groups thousands. */
const GROUPED = /^[-+]?\d{1,3}([.,])\d{3}[.,]/;

/** With a decimal point or a decimal comma. NaN if it is no number. */
export function decimalIn(text = ""): number {
  const trimmed = text.trim();
  const grouping = GROUPED.exec(trimmed)?.[1];
  return trimmed ? Number((grouping ? trimmed.replaceAll(grouping, "") : trimmed).replace(",", ".")) : Number.NaN;
}
