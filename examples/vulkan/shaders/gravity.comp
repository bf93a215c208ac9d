#version 450
// One step of an n-body simulation. A star is its position, then its velocity.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Before { vec4 before[]; };
layout(binding = 1) writeonly buffer After { vec4 after[]; };
layout(push_constant) uniform Push { uint count; };

void main()
{
    vec4 star = before[gl_GlobalInvocationID.x];
    vec2 pull = vec2(0);
    for (uint i = 0; i < count; i++) {
        vec2 offset = before[i].xy - star.xy;
        float closeness = inversesqrt(dot(offset, offset) + 0.01);
        pull += offset * closeness * closeness * closeness;
    }
    star.zw += pull * 0.004 / count;
    after[gl_GlobalInvocationID.x] = vec4(star.xy + star.zw * 0.02, star.zw);
}
