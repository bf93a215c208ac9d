#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer State { uint state; };
layout(push_constant) uniform Push { uint steps; };

void main()
{
    uint x = state;
    for (uint i = 0; i < steps; i++)
        x = (x ^ x >> 7) * 747796405u + i;
    state = x;
}
