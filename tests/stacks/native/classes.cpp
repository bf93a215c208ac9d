#include "gpu.h"

#include <stdexcept>

namespace image
{
template <typename Pixel> struct filter {
    __attribute__((noinline)) void run(int pass)
    {
        fake_launch("filter"); /* run */
        throw std::out_of_range(pass ? "later" : "first");
    }
};
} // namespace image

int main()
{
    fake_start_cuda();
    int caught = 0;
    for (int pass = 0; pass < 3; pass++) {
        try {
            image::filter<float>().run(pass); /* main */
        } catch (const std::out_of_range &) {
            caught++;
        }
    }
    return caught != 3;
}
