// A tree of scopes or stacks as a flame graph, the outermost on top.

/** @typedef {"gpu_ns" | "idle_ns" | "cpu_ns"} Metric */

/** @param {Scope} scope @returns {Facts} */
function scopeFacts(scope) {
  return [
    ["GPU time", formatTime(scope.gpu_ns)],
    ["Of that, its own", scope.children.length > 0 && formatTime(scope.self_gpu_ns)],
    ["GPU idle", formatTime(scope.idle_ns)],
    ["Host time", formatTime(scope.cpu_ns)],
    ["Count", formatCount(scope.count)],
    ["Untimed", scope.untimed_reason],
    ...(scope.efficiency ? efficiencyFacts(scope.efficiency) : []),
  ];
}

class FlameGraph {
  /** @param {Scope[]} roots @param {Metric} metric @param {string} rootLabel */
  constructor(roots, metric, rootLabel) {
    this.rootLabel = rootLabel;
    this.roots = roots;
    this.metric = metric;
    /** @type {Map<Scope, number>} */
    this.weights = new Map();
    this.total = this.weigh(roots);
    this.node = element("div", "");
    this.graph = element("div", "flame");
  }

  /**
   * A scope is as wide as its children where they overlap, or where it was not timed.
   * @param {Scope[]} scopes
   */
  weigh(scopes) {
    let total = 0;
    for (const scope of scopes) {
      const weight = Math.max(scope[this.metric] || 0, this.weigh(scope.children));
      this.weights.set(scope, weight);
      total += weight;
    }
    return total;
  }

  /** @param {Scope} scope */
  weightOf(scope) {
    return this.weights.get(scope) || 0;
  }

  /**
   * @param {Scope[]} scopes @param {Scope[]} path To their parent. @param {number} depth
   * @param {number} left @param {number} scale Percent for each nanosecond.
   * @returns {number} The depth below the deepest that it drew.
   */
  drawSiblings(scopes, path, depth, left, scale) {
    let deepest = depth;
    for (const scope of [...scopes].sort((a, b) => this.weightOf(b) - this.weightOf(a))) {
      const width = this.weightOf(scope) * scale;
      if (!(width >= 0.1)) break;
      const box = element("button", {
        type: "button",
        class: `${scope.kind} shade${shadeOf(scope.name)}`,
        style: `left: ${left}%; width: ${width}%; top: ${depth * 24}px`,
      }, width > 2 && shorten(scope.name, 200), width > 10 && element("span", "", formatTime(scope[this.metric])));
      box.addEventListener("click", () => this.show([...path, scope]));
      this.graph.append(tooltip.attach(box, () => [scope.name, scopeFacts(scope)]));
      deepest = Math.max(deepest, this.drawSiblings(scope.children, [...path, scope], depth + 1, left, scale));
      left += width;
    }
    return deepest;
  }

  /**
   * Fills the width with the last scope of a path.
   * @param {Scope[]} path
   */
  show(path) {
    const top = path.length ? path.slice(-1) : this.roots;
    const crumbs = [this.rootLabel, ...path.map(scope => shorten(scope.name, 40))]
      .map((label, depth) => button(label, () => this.show(path.slice(0, depth))));
    tooltip.hide();
    setChildren(this.graph);
    const scale = 100 / (path.length ? this.weightOf(top[0]) : this.total);
    const depth = this.drawSiblings(top, path.slice(0, -1), 0, 0, scale);
    this.graph.style.height = `${depth * 24}px`;
    setChildren(this.node, path.length > 0 && element("div", "crumbs", ...crumbs), this.graph);
  }
}

/**
 * 0, 1 or 2, and always the same for a name, so that neighbours stand apart.
 * @param {string} name
 */
function shadeOf(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 65521;
  return hash % 3;
}

/**
 * A graph for each metric that has any time, or null.
 * @param {Scope[]} roots @param {string} rootLabel
 */
function flameGraphs(roots, rootLabel) {
  /** @type {[string, Metric][]} */
  const metrics = [["GPU time", "gpu_ns"], ["GPU idle", "idle_ns"], ["Host time", "cpu_ns"]];
  const holder = element("div", "");
  /** @type {[string, () => void][]} */
  const choices = [];
  for (const [label, metric] of metrics) {
    const graph = new FlameGraph(roots, metric, rootLabel);
    if (graph.total === 0) continue;
    choices.push([label, () => {
      graph.show([]);
      setChildren(holder, graph.node);
    }]);
  }
  return choices.length === 0 ? null : element("div", "", element("div", "toolbar", tabs(choices)), holder);
}

/** @param {Scope[]} roots */
function flameSection(roots) {
  const graphs = flameGraphs(roots, "All scopes");
  return graphs &&
    section("scopes", "Scopes", "Width is time. Click a scope to zoom in.", element("div", "card", graphs));
}
