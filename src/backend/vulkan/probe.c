#include "backend/probe.h"

#include "backend/runner.h"
#include "backend/vulkan/buffer.h"
#include "backend/vulkan/headless.h"
#include "base/os/format.h"

#define FILL_BYTES 4096

static void report(const kt_probe *probe, const kt_vk_driver *driver, const kt_vk_card *card)
{
    bool is_calibrated = kt_vk_card_has_extension(card, driver, VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME) ||
                         kt_vk_card_has_extension(card, driver, "VK_KHR_calibrated_timestamps");
    char timing[96];
    kt_format(timing, sizeof timing, "%.4g ns ticks, %u bits, %s", (double)card->properties.limits.timestampPeriod,
              card->bits, is_calibrated ? "calibrated" : "not calibrated");
    probe->found(probe->user, &(kt_probed_device){.name = card->properties.deviceName,
                                                  .driver = card->driver,
                                                  .timing = card->bits ? timing : NULL,
                                                  .problem = card->bits ? NULL : "no queue family has timestamps",
                                                  .is_software = card->is_software});
}

static kt_status fill_buffer(kt_runner *runner)
{
    const kt_vk *vk = runner->backend;
    kt_vk_buffer buffer;
    KT_TRY(kt_vk_buffer_create(vk, FILL_BYTES, false, &buffer));
    kt_status status = runner->calls->start(runner);
    if (status == KT_OK) {
        vk->driver.CmdFillBuffer(runner->commands, buffer.handle, 0, FILL_BYTES, 0);
        status = runner->calls->finish(runner);
    }
    kt_vk_buffer_destroy(vk, buffer);
    return status;
}

static kt_status run_work(kt_vk_headless *headless, const kt_vk_card *card)
{
    kt_status status = kt_vk_headless_open(headless, card);
    if (status == KT_OK)
        status = fill_buffer(headless->runner);
    kt_vk_headless_close(headless);
    return status;
}

kt_status kt_vk_probe(const kt_probe *probe)
{
    kt_vk_headless headless;
    KT_TRY(kt_vk_headless_load(&headless));
    kt_vk_card chosen = {0};
    for (uint32_t i = 0; i < headless.card_count; i++) {
        kt_vk_card card;
        kt_vk_card_read(&card, &headless.driver, headless.cards[i]);
        kt_vk_card_ask_driver(&card, &headless.driver);
        report(probe, &headless.driver, &card);
        if (kt_vk_headless_family(&card) < KT_VK_FAMILY_LIMIT &&
            (!chosen.handle || chosen.is_software > card.is_software))
            chosen = card;
    }
    kt_status status = probe->runs_work && chosen.handle ? run_work(&headless, &chosen) : KT_OK;
    kt_vk_headless_unload(&headless);
    return status;
}
