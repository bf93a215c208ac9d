/* What single frames spent their time on, beside a usual one, and what is to blame for a slow one. */
#ifndef KT_ANALYSIS_SUMMARY_ACCOUNTS_H
#define KT_ANALYSIS_SUMMARY_ACCOUNTS_H

#include "analysis/graphics.h"
#include "analysis/summary/summary.h"
#include "analysis/timeline/merge.h"

/* So many slow frames have an account, each with so many parts. */
#define KT_ACCOUNT_LIMIT 20
#define KT_PART_LIMIT 24

/* A frame may wait for the work of so many before it. */
#define KT_FRAMES_IN_FLIGHT 3

typedef KT_ARRAY(kt_frame_part) kt_frame_parts;

/* frame_parts.c. For each of these places in the timeline's frames, its parts, with no blame yet. The results are the
 * workspace's, and their text is the summary's. */
kt_frame_parts *kt_itemise_frames(kt_workspace *workspace, const kt_summary *summary, const kt_places *frames);

/* blame.c. `earlier` has the parts of the frames before it, the latest first, or null for those that there are not.
 * The account's parts are the workspace's scratch, and it has no summary. */
kt_frame_account kt_assign_blame(kt_workspace *workspace, const kt_timeline *timeline, const kt_frame_record *frame,
                                 const kt_frame_parts *own, const kt_frame_parts *const earlier[KT_FRAMES_IN_FLIGHT]);
const char *kt_tell_cause(kt_workspace *workspace, const kt_frame_account *account, const char *noun);

/* accounts.c. Only the whole knows the frames' numbers, so it takes each part after its timeline has been merged. */
void kt_gather_accounts(kt_summary *summary);
void kt_merge_accounts(kt_summary *whole, const kt_summary *part, const kt_merged_frames *frames);
void kt_publish_accounts(kt_summary *summary, kt_analysis *analysis);

#endif
