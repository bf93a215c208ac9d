// How far the report can be believed, and what this page leaves out.

/** @param {TimelineData} data */
function timelineRemark(data) {
  const omitted = data.omitted_count ? ` ${counted(data.omitted_count, "event")} found no free lane.` : "";
  if (data.excerpts.length > 0) {
    return `This trace is long, so the timeline has only ${counted(data.exact_count + data.merged_count, "event")}, ` +
      `from around the findings and the slowest frames. The top strip marks where they are.${omitted}`;
  }
  if (data.merged_count === 0) {
    return `The timeline has ${omitted ? "" : "all "}${counted(data.exact_count, "event")}.${omitted}`;
  }
  return `The timeline is summarised: ${counted(data.merged_count, "short event")} are merged into blocks of up to ` +
    `${formatTime(data.resolution_ns)}, and ${formatCount(data.exact_count)} are whole` +
    `${data.focus.length ? ", with full detail around the findings and the slowest frames" : ""}.${omitted}`;
}

/** @param {Summary} summary @param {TimelineData} data */
function trustSection({report, row_limit: rowLimit, cut_lists: cutLists}, data) {
  const {trust, totals} = report;
  const notes = [
    ...trust.notes,
    report.devices.length > 0 && totals.efficiency_note,
    ...Object.entries(cutLists).map(([name, count]) =>
      `This page lists up to ${formatCount(rowLimit)} of the ${formatCount(count)} ${name}; the JSON has them all.`),
    (data.merged_count > 0 || data.excerpts.length > 0) &&
      `${timelineRemark(data)} Every other figure counts every event. ` +
      "For more detail, report a part with --from and --to, or raise --html-size.",
  ];
  const metadata = Object.entries(report.metadata);
  return section("trust", "Trust", trust.complete ? "Nothing is known to be missing." : "This trace is incomplete.",
    element("div", "card",
      facts([
        ["valid samples", formatCount(trust.valid)],
        ["dropped", trust.dropped === null ? "an unknown number" : formatCount(trust.dropped)],
        ["invalid", formatCount(trust.invalid)],
        ["unsupported", formatCount(trust.unsupported)],
        ["with no launch call", formatCount(trust.unlinked)],
        ["clocks agree within", formatTime(trust.clock_error_ns)],
        ["share of the run seen", trust.windows > 1 && formatShare(trust.recorded_share)],
        ["recorded by", trust.recorder],
      ], "tallies"),
      element("ul", "", ...notes.map(note => note && element("li", "", note)))),
    metadata.length > 0 && element("div", "card", element("h3", "", "Metadata"), facts(metadata)));
}
