// The axes that the charts share.

/**
 * @typedef {object} Axis
 * @property {number} low
 * @property {number} high
 * @property {number[]} ticks
 * @property {(value: number) => string} format
 * @property {boolean} [isLogarithmic]
 */

/**
 * @param {number} low @param {number} high @param {number} count About how many ticks.
 * @param {(value: number) => string} format @param {number} unit Steps are round numbers of this.
 * @returns {Axis}
 */
function linearAxis(low, high, count, format, unit = 1) {
  high = high - low > 1e-300 ? high : low + 1;
  const step = roundStep((high - low) / count / unit) * unit;
  const first = Math.ceil(low / step);
  const length = clamp(Math.floor(high / step) - first + 1, 0, 2 * count) || 0;
  return {low, high, format, ticks: Array.from({length}, (_, index) => (first + index) * step)};
}

/**
 * Whole powers of ten around the values.
 * @param {number[]} values @param {Axis["format"]} format @returns {Axis}
 */
function logarithmicAxis(values, format) {
  const first = Math.floor(Math.log10(Math.min(...values) / 1.5));
  const last = Math.ceil(Math.log10(Math.max(...values) * 1.5));
  const ticks = Array.from({length: last - first + 1}, (_, index) => 10 ** (first + index));
  return {low: 10 ** first, high: 10 ** last, ticks, format, isLogarithmic: true};
}

/**
 * From 0 to 1.
 * @param {Axis} axis @param {number} value
 */
function placeOn(axis, value) {
  const scale = axis.isLogarithmic ? Math.log : Number;
  return (scale(value) - scale(axis.low)) / (scale(axis.high) - scale(axis.low));
}

/** An SVG with a grid, which scales to the width that it is given. */
class Chart {
  /** @param {number} width @param {number} height @param {Axis} across @param {Axis} up */
  constructor(width, height, across, up) {
    this.across = across;
    this.up = up;
    this.width = width;
    this.left = 84;
    this.right = width - 24;
    this.top = 14;
    this.bottom = height - 24;
    this.node = shape("svg", {class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img"});
    for (const tick of up.ticks) {
      this.add("path", {class: "grid", d: `M${this.left},${this.y(tick)}H${this.right}`});
      this.add("text", {x: this.left - 8, y: this.y(tick) + 4, "text-anchor": "end"}, up.format(tick));
    }
    for (const tick of across.ticks) {
      this.add("text", {x: this.x(tick), y: height - 6, "text-anchor": "middle"}, across.format(tick));
    }
  }

  /** @param {number} value */
  x(value) {
    return this.left + placeOn(this.across, value) * (this.right - this.left);
  }

  /** @param {number} value */
  y(value) {
    return this.bottom - clamp(placeOn(this.up, value), 0, 1) * (this.bottom - this.top);
  }

  /**
   * The value under the pointer, on a linear axis.
   * @param {MouseEvent} event
   */
  valueAt(event) {
    const box = this.node.getBoundingClientRect();
    const place = ((event.clientX - box.left) * this.width / box.width - this.left) / (this.right - this.left);
    return this.across.low + clamp(place, 0, 1) * (this.across.high - this.across.low);
  }

  /** @param {string} tag @param {Record<string, string | number>} attributes @param {Child} child */
  add(tag, attributes, child = null) {
    return this.node.appendChild(shape(tag, attributes, child));
  }
}

/**
 * How many of `count` ascending keys are at most `value`.
 * @param {number} count @param {(index: number) => number} key @param {number} value
 */
function countUpTo(count, key, value) {
  let low = 0;
  while (low < count) {
    const middle = (low + count) >>> 1;
    if (key(middle) <= value) low = middle + 1;
    else count = middle;
  }
  return low;
}
