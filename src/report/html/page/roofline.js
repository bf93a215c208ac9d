// Operations and scopes against the device's two ceilings.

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

/** @param {RooflinePoint[]} points @param {number} bandwidth @param {number} peak */
function rooflineChart(points, bandwidth, peak) {
  const ridge = peak / bandwidth;
  const across = logarithmicAxis([ridge / 4, ridge * 4, ...points.map(point => point.intensity)],
    intensity => `${formatReal(intensity)} FLOP/B`);
  const up = logarithmicAxis([peak, across.low * bandwidth * 1.5, ...points.map(point => point.rate)],
    rate => formatRate(rate, "FLOP").replace(/\.0+ /, " "));
  const chart = new Chart(1150, 340, across, up);
  const first = Math.max(across.low, up.low / bandwidth);
  const roof = `M${chart.x(first)},${chart.y(first * bandwidth)}L${chart.x(ridge)},${chart.y(peak)}H${chart.right}`;
  chart.add("path", {class: "roof", d: roof});
  chart.add("text", {x: chart.right, y: chart.y(peak) - 6, "text-anchor": "end"},
    `Ceilings: ${formatRate(bandwidth, "B")} and ${formatRate(peak, "FLOP")}`);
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

/** @param {Results} report */
function rooflineSection(report) {
  const cards = report.devices.flatMap(device => {
    const {peak_bytes_per_second: bandwidth, peak_operations_per_second: peak} = device;
    const points = report.operations.filter(operation => operation.device === device.id)
      .flatMap(operation => rooflinePoint(operation.short_name, operation.efficiency));
    // A scope does not say which device it ran on.
    if (report.devices.length === 1) {
      points.push(...scopePoints(report.scopes).filter(scope => !points.some(point => point.name === scope.name)));
    }
    if (!bandwidth || !peak || points.length === 0) return [];
    return [element("div", "card", element("h3", "", device.name || "GPU"), rooflineChart(points, bandwidth, peak))];
  });
  const subtitle = "Under the slope, memory sets the limit; under the flat part, arithmetic.";
  return cards.length === 0 ? null : section("roofline", "Roofline", subtitle, ...cards);
}
