kt_add_test_program(simulated_job simulated_job.c)

# The folder that makes opencl_setup may come later, or be left out.
find_library(OPENCL_LOADER OpenCL)
if(TARGET kt_opencl AND OPENCL_LOADER)
    kt_add_test_program(mpi_steps mpi_steps.c)
    target_link_libraries(mpi_steps PRIVATE opencl_setup ${CMAKE_DL_LIBS})
endif()
