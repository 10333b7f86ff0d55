// Written by `bun run kernels` from the declarations in TypeScript.
let (groupThreads, warpThreads, parameterBytes) = (128, 32, 64)
