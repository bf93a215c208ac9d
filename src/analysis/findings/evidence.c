#include "analysis/findings/rule.h"

static void cite(kt_candidate *candidate, kt_evidence evidence)
{
    if (candidate->evidence_count < KT_MOST_EVIDENCE)
        candidate->evidence[candidate->evidence_count++] = evidence;
}

static size_t place_of(const kt_candidate *candidate, const char *key)
{
    size_t place = 0;
    while (place < candidate->evidence_count && candidate->evidence[place].key != key &&
           strcmp(candidate->evidence[place].key, key) != 0)
        place++;
    return place;
}

void kt_cite_integer(kt_candidate *candidate, const char *key, kt_unit unit, int64_t value)
{
    if (value != KT_ABSENT)
        cite(candidate, (kt_evidence){key, unit, .integer = value});
}

void kt_cite_real(kt_candidate *candidate, const char *key, kt_unit unit, double value)
{
    if (!isfinite(value))
        return;
    cite(candidate, kt_is_whole_number(unit) ? (kt_evidence){key, unit, .integer = kt_round(value)}
                                             : (kt_evidence){key, unit, .real = value});
}

void kt_cite_text(kt_candidate *candidate, const char *key, const char *text)
{
    if (text && place_of(candidate, key) == candidate->evidence_count)
        cite(candidate, (kt_evidence){key, KT_UNIT_TEXT, .text = text});
}

void kt_cite_total(kt_candidate *candidate, const char *key, kt_unit unit, int64_t value)
{
    size_t place = place_of(candidate, key);
    if (place < candidate->evidence_count)
        kt_accumulate(&candidate->evidence[place].integer, value);
    else
        cite(candidate, (kt_evidence){key, unit, .integer = value});
    candidate->totals |= UINT32_C(1) << place;
}

double kt_cited(const kt_candidate *candidate, const char *key)
{
    size_t place = place_of(candidate, key);
    if (place == candidate->evidence_count)
        return NAN;
    const kt_evidence *evidence = &candidate->evidence[place];
    return kt_is_whole_number(evidence->unit) ? (double)evidence->integer : evidence->real;
}

const char *kt_cited_text(const kt_candidate *candidate, const char *key)
{
    size_t place = place_of(candidate, key);
    return place < candidate->evidence_count ? candidate->evidence[place].text : "";
}
