#version 450
// Marches a ray through a folded fractal cloud.
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 color;
layout(push_constant) uniform Push { uint frame; };

void main()
{
    vec3 glow = vec3(0);
    for (int step = 1; step <= 10; step++) {
        vec3 point = vec3(place * 0.1 * step + vec2(0.9, 0.4), 0.1 * step + 0.002 * frame);
        for (int fold = 0; fold < 8; fold++)
            point = abs(point) / dot(point, point) - 0.6;
        glow += min(length(point), 4) * vec3(0.004, 0.002 + 0.0004 * step, 0.012);
    }
    color = vec4(glow, 1);
}
