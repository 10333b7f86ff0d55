// Finding values in XML metadata.
import { XmlElement } from "@rgrove/parse-xml";
import { decimalIn } from "./decimal.ts";

export function elements(parent: XmlElement | undefined, name?: string): XmlElement[] {
  const children = (parent?.children ?? []).filter((child) => child instanceof XmlElement);
  return name === undefined ? children : children.filter((child) => child.name === name);
}

/** Each dot in `path` is either a step down or part of a tag's name: the EMPAD's software has written both. */
export function elementAt(parent: XmlElement | undefined, path: string): XmlElement | undefined {
  for (const child of elements(parent)) {
    if (child.name === path) return child;
    const below = path.startsWith(`${child.name}.`) && elementAt(child, path.slice(child.name.length + 1));
    if (below) return below;
  }
  return undefined;
}

export function numberAt(parent: XmlElement | undefined, path: string): number {
  return decimalIn(elementAt(parent, path)?.text);
}
