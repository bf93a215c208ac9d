// The timeline's section, and what is in view.

/** @typedef {{slice: Slice, operations: Slice[]}} Emphasis A slice, and the operations whose launches it shows. */

/**
 * Where a timeline that lacks some events has them all.
 * @param {TimelineData} data
 */
function detailedStretches(data) {
  return data.focus.length > 0 ? data.focus : data.excerpts;
}

class Timeline {
  /** @param {Results} report @param {TimelineData} data @param {Preview} preview */
  constructor(report, data, preview) {
    this.data = data;
    this.preview = preview;
    /**
     * The fixes after which the timeline is shown.
     * @type {Forecast?}
     */
    this.forecast = null;
    this.frames = report.frames;
    this.model = new TimelineModel(report, data);
    this.recorded = {model: this.model, frames: this.frames};
    this.range = {start_ns: report.range.start_ns, end_ns: Math.max(report.range.end_ns, report.range.start_ns + 100)};
    this.view = data.excerpts.find(stretch => lengthOf(stretch) >= 100) || this.range;
    /** @type {Stretch?} */
    this.marked = null;
    /** @type {Emphasis?} */
    this.hovered = null;
    /** @type {Emphasis?} */
    this.selected = null;
    /**
     * Which looks the search finds.
     * @type {boolean[]?}
     */
    this.matches = null;
    this.width = 0;
    this.height = 0;
    this.headHeight = LAYOUT.overview + LAYOUT.ruler + (report.frames.records.length ? LAYOUT.frames : 0);
    this.isDrawPending = false;

    this.canvas = element("canvas", {tabindex: 0, role: "img", "aria-label": "Timeline of queues and threads"});
    this.content = element("div", "", this.canvas);
    this.scroller = element("div", "scroller", this.content);
    this.chooser = element("select", {"aria-label": "Show the timeline after a fix"},
      element("option", "", "As recorded"),
      ...preview.data.forecasts.map(forecast => element("option", "", Preview.titleOf(forecast))));
    this.chooser.addEventListener("change", () => this.choose(this.chooser.selectedIndex - 1));
    this.caption = element("b", "caption");
    this.details = element("div", "selection");
    this.painter = new Painter(this);
    const hint = "Scroll to zoom and drag to pan, or use W, S, A, D. Click a slice to see its launch.";
    this.section = section("timeline", "Timeline", hint, element("div", "card flush",
      this.toolbar(), this.scroller, this.details, element("div", "legend", ...this.legend()),
      element("p", "remark faint", timelineRemark(data))));
  }

  toolbar() {
    const search = element("input", {type: "search", placeholder: "Highlight", "aria-label": "Highlight by name"});
    search.addEventListener("input", () => {
      const query = search.value.toLowerCase();
      const {looks} = this.model;
      this.matches = query ? looks.map(look => `${look.label} ${look.name}`.toLowerCase().includes(query)) : null;
      this.redraw();
    });
    return element("div", "toolbar",
      element("div", "tabs",
        button("−", () => this.zoom(2), {"aria-label": "Zoom out"}),
        button("+", () => this.zoom(0.5), {"aria-label": "Zoom in"}),
        button("Fit", () => this.fit())),
      this.preview.data.forecasts.length > 0 && this.chooser, this.caption, search);
  }

  legend() {
    /** @type {Record<string, string>} */
    const labels = {
      "compute": "Compute", "copy": "Copy", "communication": "Communication", "batch": "Command buffer",
      "gpu-scope": "GPU scope", "scope": "Host scope", "operator": "Operator", "launch": "Launch", "sync": "Wait",
      "allocation": "Allocation", "compilation": "Compilation", "present": "Present", "profiler": "Profiler",
      "host": "Mark or sample", "unknown": "Other call",
    };
    const used = new Set(this.model.looks.map(look => look.colour));
    return [...Object.keys(labels).map(colour => used.has(colour) && legendEntry(colour, labels[colour])),
      this.preview.path.length > 0 && legendEntry("ink", "Critical path (line above a track)"),
      detailedStretches(this.data).length > 0 && legendEntry("faint", "Full detail (top strip)")];
  }

  /** Call once the section is in the document. */
  start() {
    this.resize();
    listenToPointer(this);
    listenToWheel(this);
    listenToKeys(this);
    this.scroller.addEventListener("scroll", () => this.redraw());
    addEventListener("resize", () => this.resize());
  }

  resize() {
    this.height = this.headHeight + Math.min(this.model.height, clamp(innerHeight - 330, 300, 900));
    this.scroller.style.height = `${this.height}px`;
    this.content.style.height = `${this.headHeight + this.model.height}px`;
    this.width = Math.max(this.scroller.clientWidth, LAYOUT.gutter + 100);
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(this.height * devicePixelRatio);
    this.canvas.style.cssText = `width: ${this.width}px; height: ${this.height}px`;
    this.draw();
  }

  draw() {
    this.isDrawPending = false;
    this.painter.draw();
    Object.assign(this.canvas.dataset, {startNs: this.view.start_ns, endNs: this.view.end_ns});
  }

  redraw() {
    if (!this.isDrawPending && this.width) {
      this.isDrawPending = true;
      requestAnimationFrame(() => this.draw());
    }
  }

  /** After a change of theme. */
  repaint() {
    this.painter.paints.clear();
    this.redraw();
  }

  nsPerPixel() {
    return lengthOf(this.view) / (this.width - LAYOUT.gutter);
  }

  /** @param {number} ns */
  xOf(ns) {
    return LAYOUT.gutter + (ns - this.view.start_ns) / this.nsPerPixel();
  }

  /** @param {number} x */
  timeAt(x) {
    return this.view.start_ns + (x - LAYOUT.gutter) * this.nsPerPixel();
  }

  /** @param {Lane} lane */
  yOf(lane) {
    return this.headHeight + lane.y - this.scroller.scrollTop;
  }

  /** @param {number} y */
  trackAt(y) {
    const depth = y - this.headHeight + this.scroller.scrollTop;
    return y < this.headHeight ? undefined : this.model.tracks.find(track => depth < track.bottom);
  }

  /** @param {number} x @param {number} y @returns {Emphasis?} */
  emphasisAt(x, y) {
    const lane = this.model.lanes.find(one => y >= this.yOf(one) && y < this.yOf(one) + LAYOUT.lane);
    const isOnTracks = x >= LAYOUT.gutter && y >= this.headHeight;
    const slice = isOnTracks && lane && lane.sliceAt(this.timeAt(x), 3 * this.nsPerPixel());
    return slice ? {slice, operations: this.model.linkedOperations(slice)} : null;
  }

  /** @param {number} x @param {number} y */
  frameAt(x, y) {
    const ns = this.timeAt(x);
    const isInStrip = x >= LAYOUT.gutter && y >= LAYOUT.overview + LAYOUT.ruler && y < this.headHeight;
    return isInStrip ? this.frames.records.find(frame => frame.start_ns <= ns && ns < frame.end_ns) : undefined;
  }

  /**
   * Puts a time at a place from 0 to 1 across the view.
   * @param {number} ns @param {number} place @param {number} length
   */
  look(ns, place, length) {
    const shortest = Math.max(100, this.range.end_ns / 2 ** 40); // what a double can still place within a pixel
    length = clamp(length, shortest, lengthOf(this.range));
    const start = clamp(ns - place * length, this.range.start_ns, this.range.end_ns - length);
    this.view = {start_ns: start, end_ns: start + length};
    this.redraw();
  }

  /** @param {number} factor Above 1 shows more. @param {number} place What stays put, from 0 to 1. */
  zoom(factor, place = 0.5) {
    this.look(this.view.start_ns + place * lengthOf(this.view), place, factor * lengthOf(this.view));
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.look(this.view.start_ns + pixels * this.nsPerPixel(), 0, lengthOf(this.view));
  }

  /** @param {Stretch} stretch */
  frame(stretch) {
    this.look(stretch.start_ns + lengthOf(stretch) / 2, 0.5, Math.max(2 * lengthOf(stretch), 1000));
  }

  /** @param {Stretch?} stretch @param {string} caption */
  mark(stretch, caption) {
    this.marked = stretch;
    setChildren(this.caption, stretch && `${shorten(caption, 70)}: ${formatTime(lengthOf(stretch))} at ` +
      formatMoment(stretch.start_ns, lengthOf(stretch) / 10));
    this.redraw();
  }

  fit() {
    this.mark(null, "");
    this.look(this.range.start_ns, 0, Infinity);
  }

  /** @param {Emphasis?} emphasis */
  select(emphasis) {
    this.selected = emphasis;
    setChildren(this.details);
    if (emphasis) {
      const {slice} = emphasis;
      const [title, pairs] = this.model.describe(slice);
      const name = slice.lane.counts[slice.index] > 1 ? title : this.model.lookOf(slice).name;
      setChildren(this.details, element("code", "whole-name", name), facts(pairs, "evidence"),
        stackList(framesOf(this.data.stacks, this.model.lookOf(slice).stack)));
    }
    this.redraw();
  }

  /**
   * Shows one of the preview's forecasts, or for -1 the recording.
   * @param {number} index
   */
  choose(index) {
    const {data} = this.preview;
    this.forecast = data.forecasts[index] || null;
    this.chooser.selectedIndex = index + 1;
    const fixed = this.forecast && this.preview.show(this.forecast);
    ({model: this.model, frames: this.frames} = fixed || this.recorded);
    this.hovered = null;
    this.select(null);
    this.mark(fixed && fixed.saved, "");
    if (fixed) {
      setChildren(this.caption, `The first ${formatTime(lengthOf(data))} of the steady state would take ` +
        formatTime(fixed.saved.start_ns - data.start_ns));
      this.look(data.start_ns, 0, lengthOf(data));
    }
    this.resize();
  }

  /** @param {Track} track */
  toggleFold(track) {
    track.isFolded = !track.isFolded;
    this.model.layOut();
    this.resize();
  }

  /** @param {Stretch} stretch @param {string} caption @param {Maybe} [device] */
  reveal(stretch, caption, device) {
    if (this.forecast) this.choose(-1);
    const track = this.model.tracks.find(one => one.device !== null && one.device === device);
    this.scroller.scrollTop = track && track.bottom > this.height / 2 ? track.top : 0;
    this.select(null);
    this.mark(stretch, caption);
    this.frame(stretch);
    this.section.scrollIntoView();
    this.canvas.focus({preventScroll: true});
  }
}
