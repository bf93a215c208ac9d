/* What people should read in place of a kernel's whole name: a short one, and the family of its work. */
#ifndef KT_ANALYSIS_MODEL_NAMES_H
#define KT_ANALYSIS_MODEL_NAMES_H

#include "analysis/model/model.h"

/* Gives each of these distinct strings a short name of its own, in an array that has an entry for every string. */
const char **kt_shorten_names(kt_workspace *workspace, const kt_tables *tables, const kt_places *strings);

/* The name of a scope or an operator in at most KT_SHORT_NAME_LIMIT bytes, for a sentence. What tells such names apart
 * is at their end, as a Python frame's file, line and function are. */
const char *kt_shorten(kt_workspace *workspace, const char *name);

typedef struct kt_word {
    const char *text;
    size_t length;
} kt_word;

/* The function's name in a C++ signature, without its type and namespaces. Empty for text that is no signature. */
kt_word kt_function_of(const char *name);

/* Families are compared by address. */
extern const char kt_family_matrix[], kt_family_attention[], kt_family_convolution[], kt_family_element_wise[],
    kt_family_reduction[], kt_family_normalisation[], kt_family_softmax[], kt_family_data_movement[];

/* `launcher` is the name of the operator that launched it, or null. */
const char *kt_family_of(kt_event_kind kind, const char *name, const char *launcher);

/* The operation type of a call, such as "transfer". */
const char *kt_type_of_call(kt_event_kind kind);

/* The operation type of a sample that the program handed in. */
const char *kt_type_of_sample(const kt_tables *tables, const kt_event *sample);

/* Whether the text holds one of the space-separated words, which are in lower case, in any case. */
bool kt_mentions(const char *text, const char *words);

#endif
