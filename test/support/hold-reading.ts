// Loaded before the command: once part of the scan has been read, prints how much, and waits there for a signal.
import { writeSync } from "node:fs";
import { Stages } from "../../src/core/control.ts";

const { run } = Stages.prototype;
Stages.prototype.run = function (stage, work) {
  if (stage !== "read") return run.call(this, stage, work);
  const advance = (fraction) => {
    if (fraction === 0) return;
    writeSync(2, `read ${fraction}\n`);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60_000);
    process.exit(1);
  };
  return run.call(this, stage, (control) => work({ ...control, advance }));
};
