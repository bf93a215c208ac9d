/* A library with a copy of NVTX of its own, as each one that uses NVTX has. */
#include "annotated_library.h"

#include <nvtx3/nvToolsExt.h>

void annotated_library_work(void (*inside)(void))
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t event = {.version = NVTX_VERSION, .size = sizeof event};
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain, "in the library");
    nvtxDomainRangePushEx(domain, &event);
    inside();
    nvtxDomainRangePop(nvtxDomainCreateA("library"));
}
