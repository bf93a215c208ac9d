// A job's row for each rank.

/** @param {Rank} rank */
function rankRemark(rank) {
  if (rank.delay_ns !== null) return "straggler";
  if (!rank.complete) return "incomplete";
  return rank.span_ns === null ? "no GPU work" : "";
}

/** @param {Job} job */
function ranksSection(job) {
  /** @type {Column<Rank>[]} */
  const columns = [
    {title: "Rank", value: rank => rank.rank, format: formatCount},
    {title: "Host", value: rank => rank.host || "", isName: true},
    {title: "Remark", value: rankRemark},
    {title: "Span", value: rank => rank.span_ns, format: formatTime},
    {title: "Compute", value: rank => rank.compute_ns, format: formatTime},
    {title: "Communication", value: rank => rank.exposed_communication_ns, format: formatTime},
    {title: "Idle", value: rank => rank.idle_ns, format: formatTime},
    {title: "Median step", value: rank => rank.step_p50_ns, format: formatTime},
    {title: "Waited for", value: rank => rank.delay_ns, format: ns => ns === null ? "" : formatTime(ns)},
    {title: "Deviation", value: rank => rank.deviation, format: formatShare},
  ];
  const missing = job.missing_ranks ? ` Missing: ${job.missing_ranks}.` : "";
  return section("ranks", "Ranks", `Outliers first.${missing} The sections below show rank ${job.detailed_rank} alone.`,
    element("div", "card", new Table(columns, job.ranks, {sortBy: null}).node));
}
