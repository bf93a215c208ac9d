// Where each device's time went. Idle time is hatched, so that colour alone never has to tell it from busy time.

/** @typedef {{label: string, colour: string, ns: number, isIdle: boolean}} Part */

/** @param {Breakdown} breakdown @param {Record<string, string>} causes @returns {Part[]} */
function partsOf(breakdown, causes) {
  const busy = [
    {label: "Compute", colour: "compute", ns: breakdown.compute_ns},
    {label: "Exposed copy", colour: "copy", ns: breakdown.exposed_copy_ns},
    {label: "Exposed communication", colour: "communication", ns: breakdown.exposed_communication_ns},
  ].map(part => ({...part, isIdle: false}));
  const idle = Object.entries(breakdown.idle_by_cause)
    .map(([cause, ns]) => ({label: `Idle: ${causes[cause]}`, colour: cause, ns, isIdle: true}))
    .sort((a, b) => b.ns - a.ns);
  return [...busy, ...idle].filter(part => part.ns > 0);
}

/** @param {Part} part */
function partPaint(part) {
  return {class: part.isIdle ? "idle" : "busy", style: `--paint: var(--${part.colour}, var(--unknown))`};
}

/** @param {string} title @param {string} remark @param {Part[]} parts */
function stackedBar(title, remark, parts) {
  const total = parts.reduce((sum, part) => sum + part.ns, 0);
  const segments = parts.map(part => {
    const share = formatShare(part.ns / total);
    const segment = element("span", partPaint(part));
    segment.style.flexGrow = String(1000 * part.ns / total);
    return tooltip.attach(segment, () => [part.label, [["Time", formatTime(part.ns)], ["Share", share]]]);
  });
  const legend = parts.map(part => element("span", "key", element("i", partPaint(part)), part.label,
    element("b", "", formatShare(part.ns / total)), element("span", "faint", formatTime(part.ns))));
  return element("div", "breakdown",
    element("p", "", title, " ", element("span", "faint", formatTime(total), remark)),
    element("div", "stack", ...segments), element("div", "legend", ...legend));
}

/** @param {Summary} summary @param {Device} device */
function deviceCard({report, causes}, device) {
  const queues = device.queues.slice(0, 8).map(queue => `${queue.name || "queue"}: ${formatTime(queue.busy_ns)}`);
  const tags = [deviceLabel(report, device.id), device.api, device.software && "software device"];
  return element("div", "card",
    element("h3", "", device.name || "GPU", ...tags.map(tag => tag && element("span", "badge", tag))),
    device.steady_reason &&
      stackedBar("Steady state", `, without ${device.steady_reason}`, partsOf(device.steady, causes)),
    stackedBar("Whole span", "", partsOf(device, causes)),
    facts([
      ["median launch delay", formatTime(device.launch_delay.p50_ns)],
      ["mean queue depth", formatReal(device.mean_queue_depth)],
      ["busy by queue", queues.length > 1 && queues.join("; ")],
      ["throttled", !!device.throttled_ns && `${formatTime(device.throttled_ns)} ${device.throttle_reason || ""}`],
      ["driver", device.driver],
    ], "evidence"));
}

/** @param {Summary} summary @param {Reveal} reveal */
function stallsCard({report, causes}, reveal) {
  /** @type {Column<Stall>[]} */
  const columns = [
    {title: "In", value: stall => stall.responsible || "", isName: true},
    {title: "Cause", value: stall => causes[stall.cause] + (stall.warm_up ? ", in warm-up" : "")},
    {title: "Device", value: stall => deviceLabel(report, stall.device)},
    {title: "At", value: stall => stall.start_ns, format: formatTime},
    {title: "Length", value: stall => stall.end_ns - stall.start_ns, format: formatTime},
  ];
  const table = new Table(columns, report.stalls, {
    sortBy: "Length",
    pageSize: 4,
    choose: stall => reveal(stall, "One-off stall", stall.device),
  });
  const heading = element("h3", "", "One-off stalls", element("span", "faint", "left out of the findings"));
  return element("div", "card", heading, table.node);
}

/** @param {Summary} summary @param {Reveal} reveal */
function breakdownSection(summary, reveal) {
  const {job, stalls} = summary.report;
  const devices = summary.report.devices.filter(device => !job || device.rank === job.detailed_rank);
  return devices.length === 0 ? null : section("breakdown", "Where the time went", "Hatched time is idle, by cause.",
    ...devices.map(device => deviceCard(summary, device)), stalls.length > 0 && stallsCard(summary, reveal));
}
