// Written by `bun run kernels` from the declarations in TypeScript.
// clang-format off
#pragma once

enum : unsigned { kGroup = 128u };
enum : unsigned { kWarp = 32u };
enum : unsigned { kParameterWords = 16u };
enum : unsigned { kMostBuffers = 7u };
enum : unsigned { kUnsigned = 0u };
enum : unsigned { kSigned = 1u };
enum : unsigned { kReal = 2u };
enum : unsigned { kNonFinite = 0u };
enum : unsigned { kOverflow = 1u };
enum : unsigned { kFirstFrame = 2u };
enum : unsigned { kBadZero = 0u };
enum : unsigned { kBadMedian = 1u };
enum : unsigned { kBadKeep = 2u };
#define kPoissonFloor (2e-1f)
#define kAmplitudeFloor (1e-4f)
#define kMostRatio (5e+0f)
#define kLeastFloors (-2e+0f)
#define kWholeCount (4e-1f)
#define kTailShift (5e-1f)
#define kTailWidth (2.3e+0f)
#define kTailDrop (2.6e-1f)
enum : unsigned { kHeldValues = 1024u };
enum : unsigned { kProbeEdge = 4u };
enum : unsigned { kProbeDepth = 5u };
enum : unsigned { kProbeTilt = 6u };
enum : unsigned { kProbeChi = 8u };
enum : unsigned { kProbeFloats = 57u };
enum : unsigned { kChiPowers = 7u };
#define kLeastGamma (1e-3f)
#define kLeastTurns (1e-6f)
#define kLeastLog (-4e+0f)
#define kMostLog (1e+0f)
enum : unsigned { kMasksAtOnce = 4u };
enum : unsigned { kSumsAtOnce = 7u };
enum : unsigned { kPlaceBits = 14u };
