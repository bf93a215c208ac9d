// The tables of operations, of what they add up to, and of API calls.

/** @param {number} share */
function shareMeter(share) {
  return element("span", "share", formatShare(share),
    element("span", "meter", element("i", {style: `width: ${clamp(share, 0, 1) * 100}%`})));
}

/** @param {Histogram} histogram @param {number} width @param {number} height */
function histogramChart({counts, edges_ns: edges}, width, height) {
  const tallest = Math.max(1, ...counts);
  const step = width / counts.length;
  const bars = counts.map((count, bin) => {
    const rise = count ? Math.max(2, height * count / tallest) : 0;
    return `M${bin * step},${height}v${-rise}h${step - 1}v${rise}z`;
  });
  const chart = shape("svg", {class: "histogram", width, height}, shape("path", {d: bars.join("")}));
  return tooltip.attach(chart, event => {
    const bin = clamp(Math.floor((event.clientX - chart.getBoundingClientRect().left) / step), 0, counts.length - 1);
    return [`${formatTime(edges[bin])} to ${formatTime(edges[bin + 1])}`, [["Count", formatCount(counts[bin])]]];
  });
}

/** @param {Efficiency} efficiency @returns {Facts} */
function efficiencyFacts(efficiency) {
  return [
    ["Memory", formatRate(efficiency.bytes_per_second, "B")],
    ["Of peak bandwidth", formatShare(efficiency.bandwidth_utilisation)],
    ["Arithmetic", formatRate(efficiency.operations_per_second, "FLOP")],
    ["Of peak arithmetic", formatShare(efficiency.compute_efficiency)],
    ["FLOP for each byte", formatReal(efficiency.operations_per_byte)],
    ["Bound by", efficiency.bound],
    ["Possible occupancy", formatShare(efficiency.occupancy)],
    ["Multiprocessors active", formatShare(efficiency.multiprocessor_activity)],
    ["Tensor cores active", formatShare(efficiency.tensor_activity)],
  ];
}

/** @param {Operation} operation @returns {Facts} */
function memberFacts({group_count: groups = 0, members = []}) {
  /** @type {Facts} */
  const each = members.map(member => [shorten(member.name, 60), `× ${formatCount(member.count)}`]);
  return [["Timed together", `in ${counted(groups, "group")}; times are of whole groups`], ...each];
}

/** @param {Operation} operation @param {Reveal} reveal */
function operationDetails(operation, reveal) {
  const ends = [operation.min_ns, operation.max_ns].map(ns => element("span", "faint", formatTime(ns)));
  return element("div", "",
    element("code", "whole-name", operation.name),
    element("div", "columns",
      element("div", "", histogramChart(operation.histogram, 288, 72), element("div", "ends", ...ends),
        button("Show the longest", () => reveal(operation.longest, operation.short_name, operation.device))),
      facts([
        ["Mean", `${formatTime(operation.mean_ns)} ± ${formatTime(operation.stddev_ns)}`],
        ["p95", formatTime(operation.p95_ns)],
        ["Family", operation.family],
        ...(operation.efficiency ? efficiencyFacts(operation.efficiency) : []),
      ]),
      facts(operation.members ? memberFacts(operation) : attributeFacts(operation.attributes))));
}

/** @param {Results} report @param {Operation[]} rows @param {Reveal} reveal */
function operationTable(report, rows, reveal) {
  const hasNesting = rows.some(row => row.self_ns !== row.total_ns);
  /** @type {Column<Operation>[]} */
  const columns = [
    {title: "Name", value: row => row.short_name, isName: true},
    {title: "Kind", value: row => row.kind.replace("_call", "").replace("_", " ")},
    {title: "Device", value: row => deviceLabel(report, row.device)},
    {title: "Share", value: row => row.share, format: formatShare, draw: row => shareMeter(row.share)},
    {title: "Self", value: row => hasNesting ? row.self_ns : null, format: formatTime},
    {title: "Total", value: row => row.total_ns, format: formatTime},
    {title: "Count", value: row => row.count, format: formatCount},
    {title: "Groups", value: row => row.group_count || null, format: formatCount},
    {title: "p50", value: row => row.p50_ns, format: formatTime},
    {title: "p99", value: row => row.p99_ns, format: formatTime},
    {title: "Max", value: row => row.max_ns, format: formatTime},
    {
      title: "Distribution",
      value: row => row.stddev_ns,
      format: formatTime,
      draw: row => histogramChart(row.histogram, 96, 18),
    },
  ];
  return new Table(columns, rows, {
    sortBy: hasNesting ? "Self" : "Total",
    searchText: row => `${row.name} ${row.short_name} ${row.kind} ${row.family}` +
      (row.members || []).map(member => ` ${member.name}`).join(""),
    expand: row => operationDetails(row, reveal),
  });
}

/** @param {Rollup[]} rows */
function rollupTable(rows) {
  /** @type {Column<Rollup>[]} */
  const columns = [
    {title: "Name", value: row => row.name, isName: true},
    {title: "Share", value: row => row.share, format: formatShare, draw: row => shareMeter(row.share)},
    {title: "GPU time", value: row => row.gpu_ns, format: formatTime},
    {title: "Operations", value: row => row.count, format: formatCount},
    {title: "Rate", value: row => row.operations_per_second, format: rate => formatRate(rate, "FLOP")},
  ];
  return new Table(columns, rows, {sortBy: "GPU time", searchText: row => row.name});
}

/** @param {Results} report @param {Reveal} reveal */
function operationsSection(report, reveal) {
  /** @type {[string, unknown[], () => Table<any>][]} */
  const kinds = [
    ["GPU operations", report.operations, () => operationTable(report, report.operations, reveal)],
    ["Passes", report.passes, () => passTable(report.passes)],
    ["Barriers", report.barriers, () => barrierTable(report.barriers)],
    ["By family", report.families, () => rollupTable(report.families)],
    ["By operator", report.operators, () => operatorTable(report.operators)],
    ["By module", report.modules, () => moduleTable(report.modules)],
    ["Collectives", report.collectives, () => collectiveTable(report.collectives)],
    ["API calls", report.calls, () => operationTable(report, report.calls, reveal)],
  ];
  const search = element("input", {type: "search", placeholder: "Search", "aria-label": "Search operations"});
  const holder = element("div", "");
  /** @type {[string, () => void][]} */
  const choices = kinds.filter(([, rows]) => rows.length).map(([label, , makeTable]) => [label, () => {
    const table = makeTable();
    search.oninput = () => table.search(search.value);
    if (search.value) table.search(search.value);
    setChildren(holder, table.node);
  }]);
  return choices.length === 0 ? null : section("operations", "Operations", "Click a column to sort, or a row for more.",
    phasesCard(report.phases), element("div", "card", element("div", "toolbar", tabs(choices), search), holder));
}
