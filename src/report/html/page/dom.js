// Building the page. Text only ever becomes text nodes.

/**
 * @template {Element} T
 * @param {T} node @param {Record<string, string | number>} attributes @param {Child[]} children
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  return addChildren(node, children);
}

/**
 * So that no line breaks between a number and its unit.
 * @param {string} text
 */
function bindUnits(text) {
  return text.replace(/(\d) (?=(?:[nµm]?s|(?:[KMGTP]i|[kMGTP])?B|[kMGTP]?FLOP)\b)/g, "$1\u00a0");
}

/** @template {Element} T @param {T} node @param {Child[]} children */
function addChildren(node, children) {
  for (const child of children) if (child) node.append(typeof child === "string" ? bindUnits(child) : child);
  return node;
}

/** @param {Element} node @param {...Child} children */
function setChildren(node, ...children) {
  node.textContent = "";
  addChildren(node, children);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string | Record<string, string | number>} attributes A string is the class.
 * @param {...Child} children
 */
function element(tag, attributes, ...children) {
  const given = typeof attributes === "string" ? attributes && {class: attributes} : attributes;
  return fill(document.createElement(tag), given || {}, children);
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...Child} children */
function shape(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} label @param {() => void} action @param {Record<string, string>} attributes */
function button(label, action, attributes = {}) {
  const node = element("button", {type: "button", ...attributes}, label);
  node.addEventListener("click", action);
  return node;
}

/**
 * Buttons of which one is chosen, at first the first.
 * @param {[string, () => void][]} choices
 */
function tabs(choices) {
  const buttons = choices.map(([label, action], index) => button(label, () => {
    buttons.forEach((other, place) => other.setAttribute("aria-pressed", String(place === index)));
    action();
  }));
  buttons[0].click();
  return element("div", "tabs", ...buttons);
}

/** @param {string} id @param {string} title @param {Child} subtitle @param {...Child} children */
function section(id, title, subtitle, ...children) {
  const heading = element("header", "", element("h2", "", title), subtitle && element("p", "faint", subtitle));
  return element("section", {id}, heading, ...children);
}

/** @param {Facts} pairs @param {string} className */
function facts(pairs, className = "facts") {
  const list = element("dl", className);
  for (const [label, value] of pairs) {
    if (value && value !== "n/a") list.append(element("div", "", element("dt", "", label), element("dd", "", value)));
  }
  return list;
}

/** @param {string} colour The name of a CSS variable. @param {...Child} label */
function legendEntry(colour, ...label) {
  return element("span", "key", element("i", {style: `background: var(--${colour})`}), ...label);
}

/** @param {Results} report @param {Maybe} id */
function deviceLabel(report, id) {
  const device = report.devices.find(candidate => candidate.id === id);
  if (report.devices.length < 2 || id === null) return "";
  return `GPU ${id}${device && device.rank !== null ? `, rank ${device.rank}` : ""}`;
}

const tooltip = {
  node: element("div", {id: "tooltip", role: "tooltip", hidden: ""}),

  /** @param {MouseEvent} event @param {string} title @param {Facts} pairs */
  show(event, title, pairs) {
    const {node} = tooltip;
    setChildren(node, element("strong", "", shorten(title, 240)), facts(pairs));
    node.hidden = false;
    const fitsBelow = event.clientY + 18 + node.offsetHeight < innerHeight;
    node.style.left = `${Math.max(8, Math.min(event.clientX + 14, innerWidth - node.offsetWidth - 24))}px`;
    node.style.top = `${Math.max(8, fitsBelow ? event.clientY + 18 : event.clientY - 12 - node.offsetHeight)}px`;
  },

  hide() {
    tooltip.node.hidden = true;
  },

  /** @template {Element} T @param {T} node @param {(event: MouseEvent) => [string, Facts]} describe */
  attach(node, describe) {
    node.addEventListener("mousemove", moved => {
      const event = /** @type {MouseEvent} */ (moved);
      tooltip.show(event, ...describe(event));
    });
    node.addEventListener("mouseleave", tooltip.hide);
    return node;
  },
};
