/**
 * Whether these words of a command may load a user's module. That can import the library, and must then get the copy
 * that is running. Python asks with --unbundled.
 */
export function loadsOwnCode(words: readonly string[]): boolean {
  return ["batch", "live", "run"].includes(words[0]) || words.some((word) => /^--(unbundled|analysis)\b/.test(word));
}
