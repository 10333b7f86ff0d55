/** Polls without holding the event loop: eagerly at first, since most waits are short, then every millisecond. */
export async function untilDone(done: () => boolean): Promise<void> {
  for (const began = performance.now(); !done(); )
    await new Promise((resolve) => (performance.now() - began < 2 ? setImmediate(resolve) : setTimeout(resolve, 1)));
}
