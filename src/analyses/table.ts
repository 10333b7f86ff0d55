// Every analysis, a line each. These names are public: mod.ts exports them.
export { type ClusterOptions, type ClusterResult, cluster } from "./cluster/definition.ts";
export { type DisksOptions, type DisksResult, disks } from "./disks/definition.ts";
export { type DriftOptions, type DriftResult, drift } from "./drift/definition.ts";
export { type FftOptions, type FftResult, fft } from "./fft/definition.ts";
export { type FieldsOptions, type FieldsResult, fields } from "./fields/definition.ts";
export { type ImageOptions, type ImageResult, image } from "./image/definition.ts";
export { type OrientationOptions, type OrientationResult, orientation } from "./orientation/definition.ts";
export { type ParallaxOptions, type ParallaxResult, parallax } from "./parallax/definition.ts";
export { type PdfOptions, type PdfResult, pdf } from "./pdf/definition.ts";
export { type PtychoOptions, type PtychoResult, ptycho } from "./ptycho/definition.ts";
export { type RadialOptions, type RadialResult, radial } from "./radial/definition.ts";
export { type ScreenOptions, type ScreenResult, screen } from "./screen/definition.ts";
export { series } from "./series/definition.ts";
export { type SsbOptions, type SsbResult, ssb } from "./ssb/definition.ts";
export { type StrainOptions, type StrainResult, strain } from "./strain/definition.ts";
