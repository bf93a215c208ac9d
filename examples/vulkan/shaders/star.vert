#version 450
// A small triangle around each star.
layout(binding = 1) readonly buffer Stars { vec4 stars[]; };
layout(location = 0) out vec2 place;

void main()
{
    float angle = 2.0944 * gl_VertexIndex;
    place = 2 * vec2(cos(angle), sin(angle));
    gl_Position = vec4(stars[gl_InstanceIndex].xy + 0.01 * place, 0, 1);
}
