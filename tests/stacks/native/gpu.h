/* What these programs need of the fake CUDA driver. A kernel is named after the mark on the line that launches it. */
#ifdef __cplusplus
extern "C" {
#endif

void fake_start_cuda(void);
void fake_launch(const char *kernel);

#ifdef __cplusplus
}
#endif

/* Keeps the call before it from becoming a jump, which would leave no frame. */
#define STAY() __asm__ volatile("")
