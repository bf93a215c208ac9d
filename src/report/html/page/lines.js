// The user's lines, and the stacks that led to them.

/** @param {StackFrame} frame */
function placeOf({file, line}) {
  return `${file || "?"}${line === null ? "" : `:${line}`}`;
}

/** @param {[string, boolean][]} frames Innermost first, each with whether to stress it. */
function stackList(frames) {
  return frames.length > 0 && element("ol", "call-stack",
    ...frames.map(([label, isStressed]) => element("li", isStressed ? "" : "faint", label)));
}

/** @param {Finding} finding */
function findingStack({source, stack}) {
  /** @param {StackFrame} frame */
  const label = frame => `${frame.function || "?"} (${placeOf(frame)})`;
  const title = source ? `Stack of ${placeOf(source)}` : "Stack";
  const node = element("details", "", element("summary", "", title),
    stackList(stack.map(frame => [label(frame), !source || frame.file === source.file])));
  node.addEventListener("click", event => event.stopPropagation());
  return stack.length > 0 && node;
}

/**
 * Innermost first.
 * @param {StackRow[]} table @param {number} number A place in it plus 1.
 * @returns {[string, boolean][]}
 */
function framesOf(table, number) {
  /** @type {[string, boolean][]} */
  const frames = [];
  for (; number; number = table[number - 1][0]) frames.push([table[number - 1][1], !!table[number - 1][2]]);
  return frames;
}

/**
 * As a tree for a flame graph. A frame that is left out hands its children to its caller.
 * @param {Summary} summary @param {boolean} hasLibraries
 */
function stackTree({stacks, stack_times: times}, hasLibraries) {
  /** @param {string} name @param {string} kind @returns {Scope} */
  const newNode = (name, kind) => ({name, kind, count: null, cpu_ns: null, gpu_ns: 0, self_gpu_ns: null, idle_ns: 0,
    untimed_reason: null, efficiency: null, children: []});
  const nodes = [newNode("", "")];
  stacks.forEach(([caller, name, isUsers], place) => {
    const parent = nodes[caller];
    if (!isUsers && !hasLibraries) return nodes.push(parent);
    let node = parent.children.find(child => child.name === name);
    if (!node) parent.children.push(node = newNode(name, isUsers ? "host_scope" : "operator"));
    node.gpu_ns = (node.gpu_ns || 0) + times[place][0];
    node.idle_ns = (node.idle_ns || 0) + times[place][1];
    return nodes.push(node);
  });
  return nodes[0].children;
}

/** @param {Line[]} lines */
function lineTable(lines) {
  /** @type {Column<Line>[]} */
  const columns = [
    {title: "Line", value: placeOf, isName: true},
    {title: "Function", value: row => row.function, isName: true, draw: row => row.function},
    {title: "GPU time", value: row => row.gpu_ns, format: formatTime},
    {title: "GPU idle", value: row => row.idle_ns, format: formatTime},
    {title: "Operations", value: row => row.count, format: formatCount},
  ];
  return new Table(columns, lines, {sortBy: null, pageSize: 10}).node;
}

/** @param {Summary} summary */
function linesSection(summary) {
  const {lines} = summary.report;
  const holder = element("div", "");
  /** @type {[string, HTMLElement | null][]} */
  const views = [
    ["By line", lines.length ? lineTable(lines) : null],
    ["Your stacks", flameGraphs(stackTree(summary, false), "All stacks")],
    ["With libraries", flameGraphs(stackTree(summary, true), "All stacks")],
  ];
  /** @type {[string, () => void][]} */
  const choices = views.filter(([, view]) => view).map(([label, view]) => [label, () => setChildren(holder, view)]);
  const subtitle = "The GPU time that your code asked for, and the idle time that it caused." +
    (summary.lines_start_functions ? " This profiler gives the line where each function starts." : "");
  return choices.length === 0 ? null :
    section("lines", "Lines", subtitle, element("div", "card", element("div", "toolbar", tabs(choices)), holder));
}
