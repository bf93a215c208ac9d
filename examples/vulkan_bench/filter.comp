#version 450
// Smooths a grey image and finds its edges, with 3 by 3 binomial and Sobel filters. Each result is a plane of the target.
layout(local_size_x_id = 0, local_size_y_id = 1) in;
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Target { float target[]; };
layout(push_constant) uniform Push { ivec2 size; };

vec3 row(int x, int y)
{
    int start = clamp(y, 0, size.y - 1) * size.x;
    return vec3(source[start + max(x - 1, 0)], source[start + x], source[start + min(x + 1, size.x - 1)]);
}

void main()
{
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, size)))
        return;
    vec3 above = row(pixel.x, pixel.y - 1), below = row(pixel.x, pixel.y + 1);
    vec3 columns = above + 2 * row(pixel.x, pixel.y) + below;
    int index = pixel.y * size.x + pixel.x;
    target[index] = dot(columns, vec3(1, 2, 1)) / 16;
    target[size.x * size.y + index] = length(vec2(columns.z - columns.x, dot(below - above, vec3(1, 2, 1))));
}
