#version 450
// The built-in kernels that backend/testbed.h describes. Each pipeline keeps one.
layout(local_size_x = 256) in;
layout(constant_id = 0) const uint builtin = 0;
layout(binding = 0) readonly buffer Source { vec4 source[]; };
layout(binding = 1) writeonly buffer Target { vec4 target[]; };
layout(binding = 1) writeonly buffer Sums { float sums[]; };
layout(push_constant) uniform Push { uint rounds; float factor; float term; };

#define ADVANCE(x) x = fma(x, vec4(factor), vec4(term));
#define STEP ADVANCE(a) ADVANCE(b) ADVANCE(c) ADVANCE(d) ADVANCE(e) ADVANCE(f) ADVANCE(g) ADVANCE(h)

void main()
{
    uint thread = gl_WorkGroupID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + gl_GlobalInvocationID.x;
    if (builtin == 0)
        target[thread] = source[thread];
    if (builtin == 1) {
        vec4 a = float(thread % 8) + vec4(0, 1, 2, 3);
        vec4 b = a + 4, c = a + 8, d = a + 12, e = a + 16, f = a + 20, g = a + 24, h = a + 28;
        for (uint i = 0; i < rounds; i++) {
            STEP STEP STEP STEP STEP STEP STEP STEP
        }
        sums[thread] = dot(a + b + c + d + e + f + g + h, vec4(1));
    }
}
