// Puts the page together.

/** @param {string} id */
function readData(id) {
  return JSON.parse(/** @type {HTMLElement} */ (document.getElementById(id)).textContent || "");
}

/**
 * Follows the system's theme until the reader chooses one.
 * @param {() => void} repaint
 */
function themeButton(repaint) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const node = button("", () => choose(document.documentElement.dataset.theme !== "dark"), {id: "theme"});
  /** @param {boolean} isDark */
  function choose(isDark) {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    node.textContent = isDark ? "Light" : "Dark";
    repaint();
  }
  system.addEventListener("change", () => choose(system.matches));
  choose(system.matches);
  return node;
}

function logo() {
  const bars = [[0, 11, "compute"], [5, 13, "copy"], [2, 7, "host"]];
  return shape("svg", {width: 18, height: 16, "aria-hidden": "true"},
    ...bars.map(([x, width, colour], row) =>
      shape("rect", {x, y: row * 6, width, height: 4, rx: 1, style: `fill: var(--${colour})`})));
}

function main() {
  const summary = /** @type {Summary} */ (readData("summary-data"));
  const data = /** @type {TimelineData} */ (readData("timeline-data"));
  const {report} = summary;
  const preview = new Preview(report, data, /** @type {PreviewData} */ (readData("preview-data")));
  const timeline = data.rows.length ? new Timeline(report, data, preview) : null;
  /** @type {Reveal} */
  const reveal = (stretch, caption, device) => {
    if (timeline) timeline.reveal(stretch, caption, device);
  };

  /** @type {[string, HTMLElement | null][]} */
  const parts = [
    ["Findings", findingsSection(summary, reveal)],
    ["Plan", planSection(report, timeline)],
    ["Ranks", report.job && ranksSection(report.job)],
    ["Time", breakdownSection(summary, reveal)],
    ["Timeline", timeline && timeline.section],
    [`${inWords(report.frames.noun)}s`, framesSection(report.frames, reveal)],
    ["Lines", linesSection(summary)],
    ["Operations", operationsSection(report, reveal)],
    ["Scopes", flameSection(report.scopes)],
    ["Roofline", rooflineSection(report)],
    [report.memory.length ? "Memory" : "Counters", seriesSection(report)],
    ["Trust", trustSection(summary, data)],
  ];
  const links = parts.map(([label, part]) => part && element("a", {href: `#${part.id}`}, label));
  document.title = `${summary.title} · kerntime`;
  document.body.append(
    element("nav", "", element("div", "", element("a", {class: "brand", href: "#top"}, logo(), "kerntime"), ...links,
      themeButton(() => timeline && timeline.repaint()))),
    element("main", "", verdictHeader(summary), ...parts.map(([, part]) => part),
      element("footer", "faint", `Made by kerntime ${summary.version}. This file needs no network.`)),
    tooltip.node);
  addEventListener("scroll", tooltip.hide, {passive: true});
  if (timeline) timeline.start();
  if (report.frames.chosen) showFrame(report.frames, report.frames.chosen.frame, reveal);
  document.body.dataset.ready = "true";
}
