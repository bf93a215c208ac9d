/* The page's timeline, as JSON.
 *
 * Each lane is base64 of varints, which page/lanes.js reads. A slice is the gap since the lane's last one, its length,
 * and its style * 4 + flags. Flag 1 makes it a block of merged events, and adds their count and their total time.
 * Flag 2 adds the lane of its launch call, and the zigzag-coded time from that call's start to its own. */
#ifndef KT_REPORT_HTML_TIMELINE_H
#define KT_REPORT_HTML_TIMELINE_H

#include "analysis/analysis.h"
#include "base/buffer.h"

/* Writes at most `room` bytes. If every event does not fit, it finds the finest resolution that does: outside the
 * focus, neighbours on a lane that together last no longer than that become one block. Of a long trace it has
 * only excerpts. */
void kt_write_timeline(const kt_analysis *analysis, size_t room, kt_buffer *out);

#endif
