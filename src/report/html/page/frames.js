// Frame or step times, with the spikes marked.

/** @param {Stretch} stretch */
function lengthOf(stretch) {
  return stretch.end_ns - stretch.start_ns;
}

/** @param {Frames} frames @param {Frame} frame */
function frameTitle(frames, frame) {
  const remark = frame.slow ? " (slow)" : frame.partial ? " (partial)" : frame.warm_up ? " (warm-up)" : "";
  return `${inWords(frames.noun)} ${frame.index}${remark}`;
}

/** @param {Frame} frame @returns {Facts} */
function frameFacts(frame) {
  return [
    ["Interval", formatTime(frame.interval_ns)],
    ["Host", formatTime(frame.host_ns)],
    ["GPU busy", formatTime(frame.gpu_busy_ns)],
    ["Operations", formatCount(frame.operations)],
    ["Waits", frame.syncs > 0 && formatCount(frame.syncs)],
    ["Allocations", frame.allocations > 0 && formatCount(frame.allocations)],
  ];
}

/**
 * The frame and the GPU work that it launched.
 * @param {Frame} frame
 */
function frameStretch(frame) {
  return {start_ns: frame.start_ns, end_ns: Math.max(frame.end_ns, frame.gpu_end_ns || 0)};
}

/** @param {Frames} frames @param {Frame[]} records @param {number} ceiling @param {Reveal} reveal */
function frameChart(frames, records, ceiling, reveal) {
  const across = linearAxis(records[0].index - 0.5, records[records.length - 1].index + 0.5, 12, formatCount);
  across.ticks = across.ticks.filter(Number.isInteger);
  const chart = new Chart(1150, 210, across, linearAxis(0, ceiling, 5, formatTime));
  const pitch = (chart.right - chart.left) / (records.length < 50 ? across.high - across.low : records.length);
  const width = Math.min(pitch > 4 ? pitch * 0.8 : pitch, 48);
  /** @param {string} name @param {Frame[]} some @param {(frame: Frame) => number} value @param {number} breadth */
  const addBars = (name, some, value, breadth) => {
    const bars = some.map(frame =>
      `M${chart.x(frame.index) - breadth / 2},${chart.bottom}V${chart.y(value(frame))}h${breadth}V${chart.bottom}z`);
    chart.add("path", {class: name, d: bars.join("")});
  };
  const slow = records.filter(frame => frame.slow);
  addBars("interval", records, frame => frame.interval_ns, width);
  addBars("slow", slow, frame => frame.interval_ns, Math.max(width, 2));
  addBars("gpu", records, frame => frame.gpu_busy_ns || 0, width);
  for (const frame of slow) {
    const tip = chart.y(frame.interval_ns) - 3;
    chart.add("path", {class: "slow spike", d: `M${chart.x(frame.index)},${tip}l-5,-8h10z`});
  }
  if (frames.budget_ns !== null) {
    chart.add("path", {class: "limit", d: `M${chart.left},${chart.y(frames.budget_ns)}H${chart.right}`});
  }

  /** @param {MouseEvent} event */
  const frameAt = event => {
    const before = countUpTo(records.length, place => records[place].index, chart.valueAt(event) + 0.5);
    const nearby = slow.find(frame => Math.abs(chart.x(frame.index) - chart.x(chart.valueAt(event))) < 3);
    return nearby || records[Math.max(before - 1, 0)];
  };
  chart.node.classList.add("clickable");
  chart.node.addEventListener("click", event => showFrame(frames, frameAt(event), reveal));
  return tooltip.attach(chart.node, event => [frameTitle(frames, frameAt(event)), frameFacts(frameAt(event))]);
}

/** @param {Frames} frames */
function differenceTable(frames) {
  /** @type {Column<Frames["differences"][0]>[]} */
  const columns = [
    {title: `What took longer in the slow ${frames.noun}s`, value: row => row.name, isName: true},
    {title: "Kind", value: row => row.kind},
    {title: "Usual", value: row => row.usual_ns, format: formatTime},
    {title: "Slow", value: row => row.slow_ns, format: formatTime},
  ];
  return new Table(columns, frames.differences, {sortBy: "Slow", pageSize: 5}).node;
}

/** @param {Frames} frames @param {Reveal} reveal */
function framesSection(frames, reveal) {
  const records = frames.records.filter(frame => !frame.partial);
  if (records.length === 0) return null;
  const {interval} = frames;
  const tallest = Math.max(interval.max_ns, frames.gpu_busy.max_ns);
  const usual = Math.max(interval.p50_ns, frames.gpu_busy.p50_ns);
  // One huge frame would flatten all the others.
  const ceiling = 1.05 * Math.max(Math.min(tallest, 4 * usual), frames.budget_ns || 0);
  const source = frames.inferred ? "Inferred from the repeating pattern of work" : `From ${shorten(frames.series, 60)}`;
  const subtitle = `${source}${frames.paced_by_gpu ? ", and timed on the GPU" : ""}. Click one to see it.`;
  return section("frames", `${inWords(frames.noun)} times`, subtitle, element("div", "card",
    element("div", "legend", legendEntry("interval", "Interval"), legendEntry("compute", "GPU busy"),
      frames.slow_count > 0 && legendEntry("sync", `▼ ${counted(frames.slow_count, "spike")}`),
      tallest > ceiling && element("span", "faint", `Bars are cut at ${formatTime(ceiling)}.`)),
    frameChart(frames, records, ceiling, reveal),
    facts([
      ["p50", formatTime(interval.p50_ns)], ["p95", formatTime(interval.p95_ns)],
      ["p99", formatTime(interval.p99_ns)], ["max", formatTime(interval.max_ns)],
      ["each second", formatReal(frames.per_second)],
      ["1% low", frames.count >= 100 && formatReal(frames.slowest_percent_per_second)],
      [`over the budget of ${formatTime(frames.budget_ns)}`, formatCount(frames.over_budget_count)],
    ], "evidence"),
    frames.slowest.length > 0 && slowestTable(frames, frame => showFrame(frames, frame, reveal)),
    frames.differences.length > 0 && differenceTable(frames)));
}
