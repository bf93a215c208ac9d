// Quantities as the text report writes them, whatever the reader's locale.

/** @param {Maybe} amount @param {number} step @param {string[]} units */
function formatScaled(amount, step, units) {
  if (amount === null) return "n/a";
  let unit = 0;
  for (; unit + 1 < units.length && Math.abs(amount) >= step - 0.5; unit++) amount /= step;
  const size = Math.abs(amount);
  return `${amount.toFixed(unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

/** @param {Maybe} ns */
function formatTime(ns) {
  return formatScaled(ns, 1000, ["ns", "µs", "ms", "s"]);
}

/** @param {Maybe} bytes */
function formatBytes(bytes) {
  return formatScaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

/** @param {Maybe} rate @param {string} unit */
function formatRate(rate, unit) {
  return formatScaled(rate, 1000, ["", "k", "M", "G", "T", "P"].map(prefix => `${prefix}${unit}/s`));
}

/** @param {Maybe} count */
function formatCount(count) {
  return count === null ? "n/a" : String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {Maybe} value */
function formatReal(value) {
  if (value === null || (Math.abs(value) >= 999.5 && Math.abs(value) < 1e15)) return formatCount(value);
  return Math.abs(value) < 1e15 ? String(Number(value.toPrecision(3))) : value.toPrecision(3);
}

/** @param {Maybe} share */
function formatShare(share) {
  if (share === null || !Number.isFinite(share)) return "n/a";
  const percent = share * 100;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  if (percent >= 99.95 && percent < 100) return ">99.9%";
  const isNearAnEnd = (percent > 0 && percent < 0.95) || (percent >= 99.5 && percent < 100);
  return `${percent.toFixed(isNearAnEnd ? 1 : 0)}%`;
}

/**
 * A point in time, with the digits that tell it from one `step` away.
 * @param {number} ns @param {number} step
 */
function formatMoment(ns, step) {
  const unit = ns >= 1e9 ? 3 : ns >= 1e6 ? 2 : ns >= 1e3 ? 1 : 0;
  const decimals = clamp(3 * unit - Math.floor(Math.log10(Math.max(step, 1)) + 1e-9), 0, 9);
  return `${(ns / 1000 ** unit).toFixed(decimals)} ${["ns", "µs", "ms", "s"][unit]}`;
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * "sync_stall" gives "Sync stall".
 * @param {string} key
 */
function inWords(key) {
  const words = key.replace(/_/g, " ").replace(/\bgpu\b/, "GPU");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** @param {string} text @param {number} length */
function shorten(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/** @param {number} value @param {number} low @param {number} high */
function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/**
 * The smallest of 1, 2 and 5 times a power of ten that is at least `least`.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
}

/** @param {Attributes} attributes @returns {Facts} */
function attributeFacts(attributes) {
  /** @type {Facts} */
  const found = [];
  for (const [key, value] of Object.entries(attributes)) {
    const [, vector, axis] = /^(groups|group_size)_([xyz])$/.exec(key) || [];
    if (axis === "x") {
      found.push([inWords(vector), ["x", "y", "z"].map(name => attributes[`${vector}_${name}`] || 1).join(" × ")]);
    } else if (key === "pageable" || key === "graph") {
      found.push([inWords(key), value ? "yes" : "no"]);
    } else if (key.startsWith("member.")) {
      found.push([shorten(key.slice("member.".length), 60), `× ${formatCount(Number(value))}`]);
    } else if (!axis) {
      const format = key.includes("bytes") ? formatBytes : key.endsWith("_ns") ? formatTime :
        key === "occupancy" ? formatShare : formatReal;
      const separator = key === "shaders" ? ", " : " › ";
      const text = typeof value === "string" ? shorten(value.split("\x1f").join(separator), 300) : format(value);
      found.push([key.startsWith("user.") ? key.slice("user.".length) : inWords(key), text]);
    }
  }
  return found;
}
