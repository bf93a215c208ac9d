#version 450
// Arithmetic that takes as long as it is told to.
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint multiplier = 0x2c1b3c6du;
layout(binding = 1) buffer Values { uint values[]; };
layout(push_constant) uniform Push { uint rounds; };

void main()
{
    uint index = gl_GlobalInvocationID.x % values.length();
    uint value = values[index] + gl_GlobalInvocationID.x;
    for (uint i = 0; i < rounds; i++)
        value = (value ^ value >> 15) * multiplier + i;
    values[index] = value;
}
