#version 450
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 color;

void main()
{
    color = vec4(1, 0.9, 0.7, 1) * exp(-4 * dot(place, place));
}
