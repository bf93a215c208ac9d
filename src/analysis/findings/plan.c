/* Which fixes to make, and in what order. Savings overlap, and a fix can be worth nothing until another is made. */
#include "analysis/findings/stages.h"

typedef struct planner {
    kt_pricer *price;
    void *context;
    int64_t least_ns; /* that a fix must add */
} planner;

/* Each row adds the fix that gains most with those before it, even if that is nothing yet. */
static kt_plan order(const planner *planner, kt_rule_set left)
{
    kt_plan plan = {0};
    for (kt_rule_set made = 0; left; plan.count++) {
        plan.savings_ns[plan.count] = -1;
        for (size_t rule = 0; rule < KT_RULE_COUNT; rule++) {
            int64_t saving_ns = left & kt_only(rule) ? planner->price(planner->context, made | kt_only(rule)) : -1;
            if (saving_ns > plan.savings_ns[plan.count]) {
                plan.savings_ns[plan.count] = saving_ns;
                plan.rules[plan.count] = rule;
            }
        }
        made |= kt_only(plan.rules[plan.count]);
        left &= ~made;
    }
    return plan;
}

/* The fixes without which the plan would lose enough. The first stays if it is worth listing, since the report leads
 * with it. */
static kt_rule_set prune(const planner *planner, const kt_plan *plan, kt_rule_set kept)
{
    for (size_t row = plan->count; row--;) {
        kt_rule_set without = kept & ~kt_only(plan->rules[row]);
        int64_t gain_ns = plan->savings_ns[row] - (row ? plan->savings_ns[row - 1] : 0);
        if (gain_ns < planner->least_ns &&
            planner->price(planner->context, kept) - planner->price(planner->context, without) < planner->least_ns)
            kept = without;
    }
    return kept;
}

kt_plan kt_make_plan(kt_rule_set offered, int64_t measured_ns, kt_pricer *price, void *context)
{
    planner planner = {price, context, KT_MAX(kt_round(KT_WORTH_LISTING * (double)measured_ns), 1)};
    if (price(context, offered) < planner.least_ns)
        return (kt_plan){0};
    kt_plan all = order(&planner, offered);
    return order(&planner, prune(&planner, &all, offered));
}
