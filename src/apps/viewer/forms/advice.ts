// Messages as steps to take in the page: where one names a flag, it gets a button that leads to that field.

import { button, find } from "../dom.ts";
import { retry } from "../server/answer.ts";
import { server } from "../server/connection.ts";
import type { Refused } from "../server/protocol.ts";
import { state, update } from "../store.ts";
import { sentence } from "./flag-form.ts";
import type { Field } from "./flags.ts";
import { titleOf } from "./names.ts";
import { changeSettings } from "./settings.ts";

/** A flag, and the form of its value if that follows. */
const FLAG = /(--(?:no-)?[a-z][a-z-]*(?: [A-Z][A-Z0-9x:,]*[A-Z0-9]\b)?)/;

/** To the settings, this tab's options, or else the first tab that has the flag. */
function leadTo(name: string): HTMLButtonElement | undefined {
  const hasIt = (fields: readonly Field[] = []): boolean => fields.some((field) => field.name === name);
  const tabs = (server?.forms.analyses ?? []).filter(({ fields }) => hasIt(fields)).map((form) => form.name);
  const isSetting = hasIt(server?.forms.settings);
  async function go(): Promise<void> {
    if (!isSetting && !tabs.includes(state.tab)) update({ tab: tabs[0] });
    // The page is drawn again first.
    await Promise.resolve();
    const field = find(`#${isSetting ? "settings" : "options"}-${name}`);
    field.closest("details")?.toggleAttribute("open", true);
    field.focus();
  }
  return isSetting || tabs.length > 0 ? button(titleOf(name), go, "lead") : undefined;
}

export function withLeads(message: string): (Node | string)[] {
  return message.split(FLAG).map((part, index) => {
    const name = /^--([a-z-]+)/.exec(part)?.[1];
    return (index % 2 === 1 && name && leadTo(name)) || part;
  });
}

/** Memory goes about as the number of pixels. */
function binToFit({ neededBytes, availableBytes }: Refused): HTMLButtonElement[] {
  const shortfall = neededBytes && availableBytes ? neededBytes / availableBytes : 1;
  const bin = (state.grid?.[1][2] ?? 1) * Math.max(2, Math.ceil(Math.sqrt(shortfall)));
  const leads = ["region", "scan-bin"].flatMap((name) => leadTo(name) ?? []);
  return [button(`Bin the detector by ${bin}`, () => changeSettings({ bin: String(bin) })), ...leads];
}

/** The cause, and what can be done about it. */
export function adviceOn(failure: Refused): (Node | string)[] {
  const { code, flag, message } = failure;
  if (flag) return ["Correct ", leadTo(flag) ?? flag, ". ", ...withLeads(sentence(message))];
  const steps = code === "limit" ? binToFit(failure) : [];
  return [...withLeads(sentence(message)), " ", ...steps, button("Try again", () => retry())];
}
