// The public `display`, with a check on each function that takes options.
import * as display from "../../core/display/display.ts";
import { checkedNow } from "../../dataset/checked.ts";
import { OPTION_TABLES as TABLES } from "./option-tables.ts";

export * from "../../core/display/display.ts";
export const histogram = checkedNow("histogram", TABLES.histogram, display.histogram, 1);
export const colorize = checkedNow("colorize", TABLES.colorize, display.colorize, 1);
export const colorWheel = checkedNow("colorWheel", TABLES.colorWheel, display.colorWheel, 2);
