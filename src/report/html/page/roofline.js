// Operations, operators and scopes against the device's ceilings.

/** @typedef {{name: string, intensity: number, rate: number, efficiency: Efficiency}} RooflinePoint */

/** @param {string} name @param {Efficiency | null | undefined} efficiency @returns {RooflinePoint[]} */
function rooflinePoint(name, efficiency) {
  if (!efficiency || !efficiency.operations_per_byte || !efficiency.operations_per_second) return [];
  return [{name, intensity: efficiency.operations_per_byte, rate: efficiency.operations_per_second, efficiency}];
}

/** @param {Scope[]} scopes @returns {RooflinePoint[]} */
function scopePoints(scopes) {
  return scopes.flatMap(scope => [...rooflinePoint(scope.name, scope.efficiency), ...scopePoints(scope.children)]);
}

/** @param {RooflinePoint[]} points @param {Peak} memory @param {[string, Peak][]} roofs Each precision and its peak. */
function rooflineChart(points, memory, roofs) {
  const bandwidth = memory.per_second;
  const peaks = roofs.map(([, peak]) => peak.per_second);
  const ridges = peaks.flatMap(peak => [peak / bandwidth / 4, peak / bandwidth * 4]);
  const across = logarithmicAxis([...ridges, ...points.map(point => point.intensity)],
    intensity => `${formatReal(intensity)} FLOP/B`);
  const up = logarithmicAxis([...peaks, across.low * bandwidth * 1.5, ...points.map(point => point.rate)],
    rate => formatRate(rate, "FLOP").replace(/\.0+ /, " "));
  const chart = new Chart(1150, 340, across, up);
  const first = Math.max(across.low, up.low / bandwidth);
  for (const peak of new Set(peaks)) {
    const ridge = `${chart.x(peak / bandwidth)},${chart.y(peak)}`;
    const alike = roofs.filter(([, roof]) => roof.per_second === peak);
    chart.add("path", {class: "roof", d: `M${chart.x(first)},${chart.y(first * bandwidth)}L${ridge}H${chart.right}`});
    chart.add("text", {x: chart.right, y: chart.y(peak) - 6, "text-anchor": "end"},
      `${alike.map(([precision]) => precision).join(", ")}: ${formatFlops(peak)} (${peakSource(alike[0][1].source)})`);
  }
  /** @type {number[][]} */
  const labelled = [];
  for (const point of points) {
    const [x, y] = [chart.x(point.intensity), chart.y(point.rate)];
    const dot = chart.add("circle", {class: "point", cx: x, cy: y, r: 6});
    tooltip.attach(dot, () => [point.name, efficiencyFacts(point.efficiency)]);
    if (labelled.some(([otherX, otherY]) => Math.abs(x - otherX) < 200 && Math.abs(y - otherY) < 14)) continue;
    labelled.push([x, y]);
    const side = x > chart.right - 200 ? -1 : 1;
    chart.add("text", {class: "label", x: x + 10 * side, y: y + 14, "text-anchor": side > 0 ? "start" : "end"},
      shorten(point.name, 30));
  }
  return chart.node;
}

/** @param {Arithmetic} steady */
function steadyArithmetic(steady) {
  return facts([
    ["in the steady state", `${steady.upper_bound ? "up to " : ""}${formatFlops(steady.operations_per_second)}`],
    ["of peak", formatShare(steady.utilisation)],
    ["of such kernels' time with known shapes", formatShare(steady.counted_share)],
  ], "evidence");
}

/** @param {Results} report @param {Device} device @param {boolean} standsForAll */
function rooflineCard(report, device, standsForAll) {
  const {bytes: memory} = device.peaks;
  const points = report.operations.filter(operation => operation.device === device.id)
    .flatMap(operation => rooflinePoint(operation.short_name, operation.efficiency));
  // A scope or an operator does not say which device it ran on. The smallest operators would only stretch the axes.
  const operators = standsForAll ? report.operators.filter(row => row.efficiency && row.share >= 0.001) : [];
  const scopes = standsForAll ? scopePoints(report.scopes) : [];
  points.push(...scopes.filter(scope => !points.some(point => point.name === scope.name)));
  const precisions = new Set([...(points.length ? ["fp32"] : []), ...operators.map(row => row.precision)]);
  points.push(...operators.flatMap(row => rooflinePoint(operatorLabel(row), row.efficiency)));
  const roofs = Object.entries(device.peaks).filter(([precision]) => precisions.has(precision));
  if (!memory || roofs.length === 0 || points.length === 0) return [];
  const bandwidth = `memory: ${formatBandwidth(memory.per_second)} (${peakSource(memory.source)})`;
  return [element("div", "card", element("h3", "", device.name || "GPU", element("span", "faint", bandwidth)),
    rooflineChart(points, memory, roofs), standsForAll && report.arithmetic && steadyArithmetic(report.arithmetic))];
}

/** @param {Results} report */
function rooflineSection(report) {
  const {devices} = report;
  const areAlike = devices.every(device => device.name === devices[0].name);
  const cards = devices.flatMap((device, index) => rooflineCard(report, device, areAlike && index === 0));
  const subtitle = "Under the slope, memory sets the limit; under the flat part, arithmetic.";
  return cards.length === 0 ? null : section("roofline", "Roofline", subtitle, ...cards);
}
