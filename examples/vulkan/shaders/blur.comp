#version 450
// A Gaussian blur along one axis.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Target { uint target[]; };
layout(push_constant) uniform Push { ivec2 size; ivec2 axis; };

void main()
{
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    vec4 sum = vec4(0);
    float total = 0;
    for (int i = -4; i <= 4; i++) {
        ivec2 tap = clamp(pixel + axis * i, ivec2(0), size - 1);
        float weight = exp(-0.125 * i * i);
        sum += weight * unpackUnorm4x8(source[tap.y * size.x + tap.x]);
        total += weight;
    }
    target[pixel.y * size.x + pixel.x] = packUnorm4x8(sum / total);
}
