#version 450
layout(local_size_x = 32, local_size_x_id = 7, local_size_y = 4) in;
layout(binding = 1) buffer Values { uint values[]; };

void main()
{
    values[gl_GlobalInvocationID.x] = gl_WorkGroupSize.x;
}
