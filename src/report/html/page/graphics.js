// The slowest frames, one frame in full, render passes and barriers.

/** @param {string} activity */
function activityLabel(activity) {
  return {gpu_work: "GPU work", host: "Host code", call: "API call"}[activity] || inWords(activity);
}

/** @param {FramePart["source"]} source */
function sourceLabel(source) {
  return source && source.file && source.line ? `${source.file.split("/").pop()}:${source.line}` : null;
}

/** @param {Frames} frames @param {(frame: Frame) => void} show */
function slowestTable(frames, show) {
  /** @type {Column<Account>[]} */
  const columns = [
    {title: `Slowest ${frames.noun}s`, value: row => row.frame.index, format: String},
    {title: "Time", value: row => row.length_ns, format: formatTime},
    {title: "Cause", value: row => row.cause && activityLabel(row.cause)},
    {title: "Extra", value: row => row.cause_ns, format: formatTime},
    {title: "In", value: row => row.summary, isName: true},
    {title: "Line", value: row => sourceLabel(row.source)},
  ];
  const table = new Table(columns, frames.slowest, {sortBy: null, pageSize: 5, choose: row => show(row.frame)});
  return fill(table.node, {id: "slowest"}, []);
}

/** @param {Frames} frames @param {Account} account @param {Reveal} reveal */
function accountCard(frames, account, reveal) {
  /** @param {FramePart} part */
  const nameOf = part => part.name + (part.other_thread ? ", on another thread" :
    part.frames_ago ? `, of ${frames.noun} ${account.frame.index - part.frames_ago}` : "");
  /** @type {Column<FramePart>[]} */
  const columns = [
    {title: "Name", value: nameOf, isName: true},
    {title: "Kind", value: part => part.device === null ? activityLabel(part.activity) : part.kind},
    {title: "Time", value: part => part.time_ns, format: formatTime},
    {title: "Usual", value: part => part.usual_ns, format: formatTime},
    {title: "To blame", value: part => account.cause ? part.blame_ns : null, format: formatTime},
    {title: "Count", value: part => part.count || null, format: formatCount},
    {title: "Size", value: part => part.bytes || null, format: formatBytes},
    {title: "Line", value: part => sourceLabel(part.source)},
  ];
  const cause = account.cause && `${activityLabel(account.cause)}: ${formatTime(account.cause_ns)} more in ` +
    `${account.summary}. `;
  const took = `It took ${formatTime(account.length_ns)}` +
    (account.length_ns > account.frame.interval_ns ? " on the GPU" : "");
  return element("div", {id: "account", class: "card"},
    element("h3", "", frameTitle(frames, account.frame)),
    element("p", "", `${cause || ""}${took}; a usual ${frames.noun} takes ${formatTime(account.usual_ns)}.`),
    new Table(columns, account.parts, {
      sortBy: null,
      pageSize: 8,
      choose: part => reveal(part.longest, nameOf(part), part.device),
      expand: part => facts(attributeFacts(part.attributes)),
    }).node);
}

/**
 * Shows a frame on the timeline, and under that its account if the report has one.
 * @param {Frames} frames @param {Frame} frame @param {Reveal} reveal
 */
function showFrame(frames, frame, reveal) {
  const account = [frames.chosen, ...frames.slowest].find(one => one && one.frame.index === frame.index);
  document.querySelectorAll("#account").forEach(earlier => earlier.remove());
  const home = document.getElementById("timeline") || document.getElementById("frames");
  const hint = `For its table, run: kerntime report --frame ${frame.index}`;
  const card = account ? accountCard(frames, account, reveal) : element("p", {id: "account", class: "faint"}, hint);
  if (home) home.append(card);
  reveal(frameStretch(frame), frameTitle(frames, frame));
}

/** @param {Pass[]} rows */
function passTable(rows) {
  /** @param {Maybe} mean */
  const formatMean = mean => formatCount(mean === null ? null : Math.round(mean));
  /** @type {Column<Pass>[]} */
  const columns = [
    {title: "Name", value: row => row.name, isName: true},
    {title: "Target", value: row => row.target},
    {title: "Shaders", value: row => row.shaders.join(", "), isName: true},
    {title: "Total", value: row => row.total_ns, format: formatTime},
    {title: "Count", value: row => row.count, format: formatCount},
    {title: "Vertices", value: row => row.vertices, format: formatMean},
    {title: "Fragments", value: row => row.fragments, format: formatMean},
    {title: "Overdraw", value: row => row.overdraw, format: formatReal},
  ];
  return new Table(columns, rows, {
    sortBy: "Total",
    searchText: row => `${row.name} ${row.shaders.join(" ")}`,
    expand: row => facts([["Shaders", row.shaders.join(", ")], ["Runs sampled", formatCount(row.sampled_count)]]),
  });
}

/** @param {Barrier[]} rows */
function barrierTable(rows) {
  /** @type {Column<Barrier>[]} */
  const columns = [
    {
      title: "Where",
      value: row => `${row.kind === "batch" ? "At the end of" : "Before"} ${row.operation}`,
      isName: true,
    },
    {title: "Effect", value: row => row.effect},
    {title: "Total", value: row => row.total_ns, format: formatTime},
    {title: "Count", value: row => row.count, format: formatCount},
    {title: "Mean", value: row => row.mean_ns, format: formatTime},
    {title: "Sampled", value: row => row.sampled_count, format: formatCount},
  ];
  return new Table(columns, rows, {sortBy: "Total", searchText: row => `${row.operation} ${row.effect}`});
}
