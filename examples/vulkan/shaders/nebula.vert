#version 450
// One triangle that covers the screen.
layout(location = 0) out vec2 place;

void main()
{
    place = vec2(gl_VertexIndex << 1 & 2, gl_VertexIndex & 2) * 2 - 1;
    gl_Position = vec4(place, 0, 1);
}
