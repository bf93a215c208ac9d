// The verdict and the findings.

/** @param {string} label @param {string} value @param {string} note */
function figure(label, value, note) {
  return element("div", "figure", element("span", "faint", label), element("b", "", value),
    element("span", "faint", note));
}

/** @param {Results} report */
function headlineFigures({devices, frames, totals, findings, trust}) {
  const [device] = devices;
  const isAlone = devices.length === 1;
  const saving = findings.find(finding => finding.recoverable_ns);
  return element("div", "figures",
    isAlone && figure(device.steady_reason ? "GPU busy, steady state" : "GPU busy",
      formatShare(device.steady.busy_ns / device.steady.span_ns),
      `${formatTime(device.steady.busy_ns)} of ${formatTime(device.steady.span_ns)}`),
    devices.length > 1 &&
      figure("GPUs busy", formatShare(totals.gpu_utilisation), `${devices.length} devices, whole span`),
    !device && !!totals.host_ns && figure("Host time", formatTime(totals.host_ns), "no GPU work"),
    !!saving && figure("Largest predicted saving", formatTime(saving.recoverable_ns), inWords(saving.id)),
    frames.count > 0 && figure(`Median ${frames.noun}`, formatTime(frames.interval.p50_ns),
      `p99 ${formatTime(frames.interval.p99_ns)} over ${counted(frames.count, frames.noun)}`),
    isAlone && figure("GPU operations", formatCount(device.operations), `on ${counted(device.queues.length, "queue")}`),
    figure("Trace", trust.complete ? "Complete" : "Incomplete", counted(trust.valid, "valid sample")));
}

/** @param {Summary} summary */
function verdictHeader({title, report}) {
  const names = new Set(report.devices.map(device =>
    (device.name || "GPU") + (device.software ? " (software device)" : "")));
  return element("header", {id: "top"},
    element("p", "subject", element("b", "", title), ...[...names].slice(0, 3).map(name => element("span", "", name))),
    element("h1", {id: "verdict"}, report.verdict),
    !report.trust.complete &&
      element("a", {class: "warning", href: "#trust"}, "This trace is incomplete. See what is missing."),
    headlineFigures(report));
}

/** @param {Results} report @param {Finding} finding @param {Facts} evidence @param {Reveal} reveal */
function findingCard(report, finding, evidence, reveal) {
  const {example} = finding;
  const saving = !!finding.recoverable_ns && element("div", "saving",
    element("b", "", formatTime(finding.recoverable_ns)),
    element("span", "faint", "predicted saving"),
    finding.share !== null && element("span", "faint", `${formatShare(finding.share)} of the steady state`));
  const card = element("article", `card finding ${finding.severity}`,
    element("div", "",
      element("h3", "", inWords(finding.id), element("span", "badge", finding.severity),
        element("span", "faint", deviceLabel(report, finding.device))),
      element("p", "", finding.summary),
      element("p", "", element("b", "", "Fix: "), finding.advice),
      facts(evidence, "evidence"), findingStack(finding)),
    element("aside", "", saving, example.start_ns !== null && element("button", {type: "button"}, "Show on timeline")));
  if (example.start_ns !== null) {
    card.classList.add("clickable");
    card.addEventListener("click", () => {
      const isSelectingText = String(getSelection()) !== "";
      if (!isSelectingText) reveal(example, inWords(finding.id), finding.device);
    });
  }
  return card;
}

/** @param {Summary} summary @param {Reveal} reveal */
function findingsSection({report, evidence}, reveal) {
  const shownAtFirst = 3;
  const cards = report.findings.map((finding, index) => findingCard(report, finding, evidence[index], reveal));
  const rest = cards.slice(shownAtFirst);
  const names = new Set(report.findings.slice(shownAtFirst).map(finding => inWords(finding.id)));
  const more = `${counted(rest.length, "more finding")}: ${[...names].join(", ")}`;
  return cards.length === 0 ? null : section("findings", "Findings", "What to fix first comes first.",
    ...cards.slice(0, shownAtFirst),
    rest.length > 0 && element("details", "", element("summary", "", more), ...rest));
}
