// Comes before every shader, with the parameters `p`, constants and buffers of the kernel's declaration in TypeScript.
// Each shader mirrors the kernel of the same name in native/gpu.
// A line that starts with `//!` names the files of common/ that a shader needs.

struct Thread {
  @builtin(workgroup_id) group: vec3u,
  @builtin(num_workgroups) groups: vec3u,
  @builtin(local_invocation_index) member: u32,
}

// One axis holds only 65,535 groups, so launches are rectangles, and may have spare groups at the end.
fn groupOf(thread: Thread) -> u32 { return thread.group.y * thread.groups.x + thread.group.x; }
fn numberOf(thread: Thread) -> u32 { return groupOf(thread) * GROUP + thread.member; }
