// JSON that comes with the data, which may be of any size and depth.
import { checkLimit, LIMITS } from "../core/limits.ts";

/** What gives JSON its structure, and the words that Python writes though JSON lacks them. */
const MARKS = /["[\]{},]|-?Infinity|NaN/g;

/** Where the string that opens at `start` ends. */
function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
  return at + 1;
}

/** Undefined if it is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Parses the documents of one acquisition. The limits hold for them together, since all may be held at once. */
export class JsonReader {
  readonly #file: string | undefined;
  #bytes = 0;
  #values = 0;

  constructor(file?: string) {
    this.#file = file;
  }

  /** `read` is not called past the limit. Undefined if the text is not JSON. Numbers that are not finite become text. */
  parse(bytes: number, read: () => string): unknown {
    this.#bytes += bytes;
    checkLimit("the size of its metadata in bytes", this.#bytes, LIMITS.jsonBytes, this.#file);
    return parseJson(this.#checked(read()));
  }

  /** As strict JSON. Throws at the first value past a limit. */
  #checked(text: string): string {
    const marks = new RegExp(MARKS);
    const parts: string[] = [];
    let copied = 0;
    let depth = 0;
    for (let found = marks.exec(text); found; found = marks.exec(text)) {
      const [mark] = found;
      if (mark === '"') marks.lastIndex = endOfString(text, found.index);
      else if ("]}".includes(mark)) depth--;
      else checkLimit("the number of values in its metadata", ++this.#values, LIMITS.metadataValues, this.#file);
      if ("[{".includes(mark)) checkLimit("the depth of its metadata", ++depth, LIMITS.jsonDepth, this.#file);
      if (mark.length === 1) continue;
      parts.push(text.slice(copied, found.index), `"${mark}"`);
      copied = marks.lastIndex;
    }
    return parts.join("") + text.slice(copied);
  }
}
