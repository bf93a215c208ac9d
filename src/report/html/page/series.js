// Memory and counters over time.

/** @param {Results} report @param {Series} series @param {(value: Maybe) => string} format */
function seriesChart({range, memory, counters}, series, format) {
  const width = memory.length + counters.length > 1 ? 560 : 1150;
  const values = series.map(([, value]) => clamp(value || 0, -1e300, 1e300)); // so that their range is finite
  const highest = Math.max(0, ...values);
  const unit = format === formatBytes ? 1024 ** Math.floor(Math.log(Math.max(highest, 1)) / Math.log(1024)) : 1;
  const step = roundStep(Math.max(lengthOf(range), 1) / 6);
  const across = linearAxis(range.start_ns, range.end_ns, 6, ns => formatMoment(ns, step));
  const chart = new Chart(width, 170, across, linearAxis(Math.min(0, ...values), highest * 1.05, 4, format, unit));
  /** @param {number} ns */
  const x = ns => clamp(chart.x(ns), chart.left, chart.right);
  let line = "", area = "";
  series.forEach(([ns, value], index) => {
    if (value === null) return;
    const end = x(index + 1 < series.length ? series[index + 1][0] : range.end_ns);
    line += `${index && series[index - 1][1] !== null ? "L" : "M"}${x(ns)},${chart.y(value)}H${end}`;
    area += `M${x(ns)},${chart.y(0)}V${chart.y(value)}H${end}V${chart.y(0)}z`;
  });
  chart.add("path", {class: "area", d: area});
  chart.add("path", {class: "line", d: line});
  return tooltip.attach(chart.node, event => {
    const ns = chart.valueAt(event);
    const before = countUpTo(series.length, index => series[index][0], ns);
    return [format(before ? series[before - 1][1] : null), [["At", formatMoment(ns, step / 100)]]];
  });
}

/** @param {string} title @param {Holder[]} holders @param {number} peak */
function holderTable(title, holders, peak) {
  /** @type {Column<Holder>[]} */
  const columns = [
    {title, value: holder => holder.name, isName: true},
    {title: "Share", value: holder => holder.bytes / peak, format: formatShare},
    {title: "Size", value: holder => holder.bytes, format: formatBytes},
    {title: "Count", value: holder => holder.count, format: formatCount},
  ];
  return new Table(columns, holders, {sortBy: "Size", pageSize: 6}).node;
}

/** @param {Heap} heap @returns {Facts[0]} */
function heapFact({index, peak_bytes: peak, budget_bytes: budget, size_bytes: size}) {
  const limit = budget === null ? formatBytes(size) : `a budget of ${formatBytes(budget)}`;
  return [`of ${limit} in heap ${index}`, formatBytes(peak)];
}

/** @param {Results} report @param {Memory} memory */
function memoryCard(report, memory) {
  return element("div", "card",
    element("h3", "", `${inWords(memory.kind)} memory`, element("span", "faint", deviceLabel(report, memory.device))),
    seriesChart(report, memory.timeline, formatBytes),
    facts([
      ["peak", formatBytes(memory.peak_bytes)], ["capacity", formatBytes(memory.capacity_bytes)],
      ["at the end", formatBytes(memory.current_bytes)], ["allocations", formatCount(memory.allocations)],
      ["frees", formatCount(memory.frees)], ...memory.heaps.map(heapFact),
    ], "evidence"),
    memory.resources.length > 0 && holderTable("Images and buffers", memory.resources, memory.peak_bytes),
    memory.tracked.length > 0 && holderTable("Tracked by the program", memory.tracked, memory.peak_bytes),
    memory.holders.some(holder => holder.name !== "unknown") &&
      holderTable("At the peak", memory.holders, memory.peak_bytes));
}

/** @param {Counter} counter @returns {(value: Maybe) => string} */
function counterFormat({name, unit}) {
  if (name.endsWith("bytes_per_second")) return rate => formatRate(rate, "B");
  if (name.endsWith("_bytes") || unit === "bytes") return formatBytes;
  return name === "multiprocessor_activity" || name === "tensor_activity" ? formatShare : formatReal;
}

/** @param {Results} report @param {Counter} counter */
function counterCard(report, counter) {
  const format = counterFormat(counter);
  const remarks = [format === formatReal && counter.unit, deviceLabel(report, counter.device)].filter(remark => remark);
  return element("div", "card",
    element("h3", "", shorten(counter.name, 100), element("span", "faint", remarks.join(", "))),
    seriesChart(report, counter.timeline, format),
    facts([["mean", format(counter.mean)], ["max", format(counter.max)]], "evidence"));
}

/** @param {Results} report */
function seriesSection(report) {
  const {memory, counters} = report;
  const title = !counters.length ? "Memory" : memory.length ? "Memory and counters" : "Counters";
  return memory.length + counters.length === 0 ? null : section("series", title, null, element("div", "pairs",
    ...memory.map(one => memoryCard(report, one)), ...counters.map(one => counterCard(report, one))));
}
