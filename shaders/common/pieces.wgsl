// The blocks of bitshuffle/LZ4 chunks. `sourceSize` is 0 for bytes that are stored as they are.
struct Piece { source: u32, sourceSize: u32, start: u32, size: u32 }
struct Decode { pieces: u32, elementSize: u32, firstFault: u32 }

@group(0) @binding(0) var<storage, read> p: Decode;
@group(0) @binding(1) var<storage, read> pieces: array<Piece>;
@group(0) @binding(2) var<storage, read> input: array<u32>;

fn inputAt(at: u32) -> u32 { return extractBits(input[at / 4u], 8u * (at % 4u), 8u); }
