// GPU time in a model's own terms: phases, operators, modules and collectives.

/** @param {Maybe} rate */
function formatFlops(rate) {
  return formatRate(rate, "FLOP");
}

/** @param {Maybe} rate */
function formatBandwidth(rate) {
  return formatRate(rate, "B");
}

/** @param {string?} source */
function peakSource(source) {
  return source === "maker" ? "the maker's figure" : source;
}

/** @param {Basis} basis @returns {Facts} */
function basisFacts({precision, peak_operations_per_second: peak, peak_source: source, upper_bound: isUpperBound}) {
  return [
    ["Precision", precision],
    ["Peak", peak !== null && `${formatFlops(peak)} (${peakSource(source)})`],
    ["At most", isUpperBound && "the count may include arithmetic that was skipped"],
  ];
}

/** @param {Operator} row */
function operatorLabel({name, sizes}) {
  if (!sizes) return name;
  return `${name.replace("aten::", "")} ${sizes.batch > 1 ? `${sizes.batch}×` : ""}${sizes.m}×${sizes.n}×${sizes.k}`;
}

/** @param {Operator[]} rows */
function operatorTable(rows) {
  /** @type {Column<Operator>[]} */
  const columns = [
    {title: "Name", value: row => row.name, isName: true},
    {title: "Shapes", value: row => row.shapes, isName: true, draw: row => row.shapes},
    {title: "Share", value: row => row.share, format: formatShare, draw: row => shareMeter(row.share)},
    {title: "GPU time", value: row => row.gpu_ns, format: formatTime},
    {title: "Calls", value: row => row.calls, format: formatCount},
    {title: "Operations", value: row => row.count, format: formatCount},
    {title: "Rate", value: row => row.operations_per_second, format: formatFlops},
    {title: "Of peak", value: row => row.efficiency && row.efficiency.compute_efficiency, format: formatShare},
  ];
  return new Table(columns, rows, {
    sortBy: "GPU time",
    searchText: row => `${row.name} ${row.shapes || ""}`,
    expand: row => element("div", "", element("code", "whole-name", `${row.name} ${row.shapes || ""}`),
      row.efficiency && element("div", "columns", facts(efficiencyFacts(row.efficiency)), facts(basisFacts(row)))),
  });
}

/** @param {Module[]} rows */
function moduleTable(rows) {
  /** @type {Column<Module>[]} */
  const columns = [
    {title: "Class", value: row => row.name, isName: true},
    {title: "Share", value: row => row.share, format: formatShare, draw: row => shareMeter(row.share)},
    {title: "GPU time", value: row => row.gpu_ns, format: formatTime},
    {title: "Self", value: row => row.self_ns, format: formatTime},
    {title: "Backward", value: row => row.backward_ns, format: formatTime},
    {title: "Calls", value: row => row.count, format: formatCount},
    {title: "Operations", value: row => row.operations, format: formatCount},
  ];
  return new Table(columns, rows, {sortBy: "GPU time", searchText: row => row.name});
}

/** @param {Collective[]} rows */
function collectiveTable(rows) {
  /** @type {Column<Collective>[]} */
  const columns = [
    {title: "Name", value: row => row.name, isName: true},
    {title: "Size", value: row => row.bytes, format: formatBytes},
    {title: "Ranks", value: row => row.ranks, format: formatCount},
    {title: "Count", value: row => row.count, format: formatCount},
    {title: "GPU time", value: row => row.gpu_ns, format: formatTime},
    {title: "Mean", value: row => row.mean_ns, format: formatTime},
    {title: "Bus", value: row => row.bus_bytes_per_second, format: formatBandwidth},
    {title: "Wait", value: row => row.wait_ns, format: formatTime},
    {title: "Transfer", value: row => row.transfer_ns, format: formatTime},
    {title: "Bus alone", value: row => row.transfer_bytes_per_second, format: formatBandwidth},
  ];
  return new Table(columns, rows, {sortBy: "GPU time", searchText: row => row.name});
}

/** @param {Results["phases"]} phases */
function phasesCard(phases) {
  const colours = ["compute", "communication", "copy", "compute", "communication", "copy", "unknown"];
  const parts = Object.entries(phases)
    .map(([key, ns], index) =>
      ({label: inWords(key.replace("_ns", "")), colour: colours[index], ns: ns || 0, isIdle: false}))
    .filter(part => part.ns > 0);
  return parts.length > 0 && element("div", "card", stackedBar("By phase", "", parts));
}
