// Draws the timeline on its canvas. The cost follows the pixels, not the slices.

/** In CSS pixels. From the top: the overview, the ruler, the frames, and then the tracks, which scroll. */
const LAYOUT = {gutter: 176, overview: 28, ruler: 24, frames: 20, lane: 19};

/** @typedef {{fill: string, ink: string}} Paint */

class Painter {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.context = /** @type {CanvasRenderingContext2D} */ (timeline.canvas.getContext("2d"));
    /** @type {Map<string, Paint>} */
    this.paints = new Map();
    /** @type {number[]} */
    this.activity = [];
  }

  /**
   * A CSS variable of the form #rrggbb, lightened by a shade, and the ink that reads best on it.
   * @param {string} name @param {number} shade @returns {Paint}
   */
  paint(name, shade = 0) {
    const known = this.paints.get(name + shade);
    if (known) return known;
    const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    const [red, green, blue] = [1, 3, 5].map(at => parseInt(hex.slice(at, at + 2), 16))
      .map(level => Math.round(level + (255 - level) * shade * 0.09));
    const isLight = 0.299 * red + 0.587 * green + 0.114 * blue > 135;
    const paint = {fill: `rgb(${red}, ${green}, ${blue})`, ink: isLight ? "#10151c" : "#ffffff"};
    this.paints.set(name + shade, paint);
    return paint;
  }

  /**
   * @param {string} colour @param {number} alpha @param {number} x @param {number} y @param {number} width
   * @param {number} height
   */
  box(colour, alpha, x, y, width, height) {
    this.context.globalAlpha = alpha;
    this.context.fillStyle = this.paint(colour).fill;
    this.context.fillRect(x, y, width, height);
    this.context.globalAlpha = 1;
  }

  /** @param {string} text @param {string} ink @param {number} x @param {number} y @param {number} room */
  label(text, ink, x, y, room) {
    const {context} = this;
    let length = Math.min(text.length, Math.floor(room / 5));
    while (length > 2 && context.measureText(shorten(text, length)).width > room) length -= Math.ceil(length / 16);
    context.fillStyle = ink;
    if (length > 2 || (length > 0 && length === text.length)) context.fillText(shorten(text, length), x, y);
  }

  /** @param {number} x @param {number} y @param {() => void} draw Shows only below and to the right. */
  clipped(x, y, draw) {
    const {context, timeline} = this;
    context.save();
    context.beginPath();
    context.rect(x, y, timeline.width - x, timeline.height - y);
    context.clip();
    draw();
    context.restore();
  }

  draw() {
    const {context, timeline} = this;
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
    context.textBaseline = "middle";
    this.box("card", 1, 0, 0, timeline.width, timeline.height);
    this.clipped(0, timeline.headHeight, () => timeline.model.tracks.forEach(track => this.drawTrackLabel(track)));
    this.drawOverview();
    this.clipped(LAYOUT.gutter, LAYOUT.overview, () => {
      this.drawRuler();
      this.drawFrames();
    });
    this.clipped(LAYOUT.gutter, timeline.headHeight, () => {
      if (timeline.marked) this.drawMarked(timeline.marked);
      for (const lane of timeline.model.lanes) {
        const y = timeline.yOf(lane);
        if (y > timeline.headHeight - LAYOUT.lane && y < timeline.height) this.drawLane(lane, y);
      }
      if (!timeline.forecast) drawCriticalPath(this, timeline.preview.path);
      for (const slice of [timeline.selected, timeline.hovered]) if (slice) this.drawEmphasis(slice);
    });
    this.box("line", 1, 0, timeline.headHeight - 1, timeline.width, 1);
    this.box("line", 1, LAYOUT.gutter - 1, 0, 1, timeline.height);
  }

  /** @param {Track} track */
  drawTrackLabel(track) {
    const {timeline} = this;
    const top = timeline.headHeight + track.top - timeline.scroller.scrollTop, height = track.bottom - track.top;
    if (top > timeline.height || top + height < 0) return;
    if (track.device !== null) this.box("compute", 0.06, 0, top, timeline.width, height);
    this.box("line", 1, 0, top + height - 1, timeline.width, 1);
    const indent = 18 + this.context.measureText(track.owner).width;
    this.label(track.owner, this.paint("faint").fill, 12, top + 14, LAYOUT.gutter - 20);
    this.label(track.name, this.paint("ink").fill, indent, top + 14, LAYOUT.gutter - indent - 6);
    const fold = track.isFolded ? "▸ show deeper scopes" : "▾ hide deeper scopes";
    if (track.isFoldable) this.label(fold, this.paint("accent").fill, 12, top + 14 + LAYOUT.lane, LAYOUT.gutter - 20);
  }

  /** For each pixel of the whole range, how full the fullest lane is: of the queues, or else of the threads. */
  measureActivity() {
    const {model, range, width} = this.timeline;
    const queues = model.tracks.filter(track => track.device !== null);
    const lanes = queues.length ? queues.map(track => track.bands[track.bands.length - 1][0]) :
      model.tracks.map(track => track.bands[0][0]);
    const step = lengthOf(range) / (width - LAYOUT.gutter);
    this.activity = Array.from({length: width - LAYOUT.gutter}, (_, pixel) => {
      const ns = range.start_ns + pixel * step;
      return lanes.reduce((most, lane) => Math.max(most, lane.busyUntil(ns + step) - lane.busyUntil(ns)), 0) / step;
    });
  }

  drawOverview() {
    const {range, view, width, data} = this.timeline;
    const {gutter, overview} = LAYOUT;
    if (this.activity.length !== width - gutter) this.measureActivity();
    /** @param {string} colour @param {number} alpha @param {Stretch} stretch @param {number} y @param {number} rise */
    const band = (colour, alpha, stretch, y, rise) => {
      const scale = (width - gutter) / lengthOf(range);
      const x = gutter + Math.max(stretch.start_ns - range.start_ns, 0) * scale;
      this.box(colour, alpha, Math.min(x, width - 3), y, Math.max(lengthOf(stretch) * scale, 3), rise);
    };
    this.label("Whole trace", this.paint("faint").fill, 12, overview / 2, gutter);
    this.activity.forEach((share, pixel) => {
      const rise = share > 0 ? 1 + share * (overview - 9) : 0;
      this.box("compute", 0.6, gutter + pixel, overview - 4 - rise, 1, rise);
    });
    for (const stretch of detailedStretches(data)) band("faint", 1, stretch, overview - 3, 3);
    if (lengthOf(view) < lengthOf(range)) {
      band("ink", 0.2, view, 0, overview);
      band("ink", 1, view, 0, 2);
    }
    this.box("line", 1, 0, overview, width, 1);
    const length = `${formatTime(lengthOf(view))} in view`;
    this.label(length, this.paint("faint").fill, 12, overview + LAYOUT.ruler / 2, gutter);
  }

  drawRuler() {
    const {timeline} = this;
    const step = Math.max(1, roundStep(timeline.nsPerPixel() * 100));
    const first = Math.ceil(timeline.view.start_ns / step);
    for (let tick = 0; tick <= lengthOf(timeline.view) / step + 1; tick++) {
      const ns = (first + tick) * step, x = Math.round(timeline.xOf(ns));
      this.box("line", 0.7, x, LAYOUT.overview, 1, timeline.height);
      this.label(formatMoment(ns, step), this.paint("faint").fill, x + 5, LAYOUT.overview + LAYOUT.ruler / 2, 200);
    }
  }

  drawFrames() {
    const {timeline} = this;
    const y = LAYOUT.overview + LAYOUT.ruler;
    for (const frame of timeline.frames.records) {
      const left = Math.max(timeline.xOf(frame.start_ns), LAYOUT.gutter);
      const width = Math.min(timeline.xOf(frame.end_ns), timeline.width) - left;
      if (width <= 0) continue;
      const colour = frame.slow ? "sync" : "interval";
      const drawnWidth = width > 3 ? width - 1 : Math.max(width, frame.slow ? 2 : 0);
      this.box(colour, frame.partial ? 0.4 : 1, left, y, drawnWidth, 16);
      const text = `${frameTitle(timeline.frames, frame)}: ${formatTime(lengthOf(frame))}`;
      if (width > 50) this.label(text, this.paint(colour).ink, left + 4, y + 8.5, width - 8);
    }
  }

  /**
   * What is narrower than a pixel is drawn as strongly as it fills that pixel.
   * @param {Lane} lane @param {number} y
   */
  drawLane(lane, y) {
    const {context, timeline} = this;
    let index = lane.firstAfter(timeline.view.start_ns - 1);
    for (let painted = 0; index < lane.length && lane.starts[index] <= timeline.view.end_ns;) {
      const look = timeline.model.lookOf({lane, index}), paint = this.paint(look.colour, look.shade);
      const left = Math.max(timeline.xOf(lane.starts[index]), LAYOUT.gutter - 2, painted);
      const width = Math.min(timeline.xOf(lane.ends[index]), timeline.width + 2) - left;
      const dimming = timeline.matches && !timeline.matches[lane.looks[index]] ? 0.15 : 1;
      context.fillStyle = paint.fill;
      if (width >= 1) {
        context.globalAlpha = dimming * (0.4 + 0.6 * lane.densityOf(index));
        context.fillRect(left, y, width > 4 && lane.counts[index] === 1 ? width - 0.75 : width, LAYOUT.lane - 1);
        const text = lane.counts[index] > 1 ? `${formatCount(lane.counts[index])} merged` : look.label;
        context.globalAlpha = dimming;
        if (width > 24) this.label(text, paint.ink, Math.max(left, LAYOUT.gutter) + 4, y + LAYOUT.lane / 2, width - 8);
        index++;
        continue;
      }
      painted = Math.floor(left) + 1;
      const [from, to] = [timeline.timeAt(painted - 1), timeline.timeAt(painted)];
      const fullness = look.kind === "instant" ? 1 : (lane.busyUntil(to) - lane.busyUntil(from)) / (to - from);
      context.globalAlpha = dimming * (0.4 + 0.6 * clamp(fullness, 0, 1));
      context.fillRect(painted - 1, y, 1, LAYOUT.lane - 1);
      index = Math.max(index + 1, lane.firstAfter(to));
    }
    context.globalAlpha = 1;
  }

  /**
   * Tints a stretch.
   * @param {Stretch} stretch
   */
  drawMarked(stretch) {
    const {timeline} = this;
    const [left, right] = [stretch.start_ns, stretch.end_ns].map(ns => clamp(timeline.xOf(ns), 0, timeline.width));
    if (right <= LAYOUT.gutter || left >= timeline.width) return;
    this.box("accent", 0.13, left, 0, right - left, timeline.height);
    for (const x of [left - 2, right]) this.box("accent", 1, x, 0, 2, timeline.height);
  }

  /** @param {Slice} slice */
  outline({lane, index}) {
    const {context, timeline} = this;
    const [left, right] = [lane.starts[index], lane.ends[index]].map(ns => clamp(timeline.xOf(ns), 0, 1e4));
    context.strokeRect(left, timeline.yOf(lane), Math.max(right - left, 1), LAYOUT.lane - 1);
  }

  /**
   * Outlines a slice, and joins each operation to its launch call with an arrow.
   * @param {Emphasis} emphasis
   */
  drawEmphasis({slice, operations}) {
    const {context, timeline} = this;
    context.strokeStyle = context.fillStyle = this.paint("ink").fill;
    context.lineWidth = 1.5;
    this.outline(slice);
    for (const operation of operations) {
      const call = timeline.model.launchOf(operation);
      if (!call) continue;
      const {lane, index} = operation;
      const [fromX, toX] = [lane.launchStarts[index], lane.starts[index]].map(ns => clamp(timeline.xOf(ns), -1e4, 1e4));
      const fromY = timeline.yOf(call.lane), toY = timeline.yOf(lane) + LAYOUT.lane - 1, middle = (fromY + toY) / 2;
      this.outline(call);
      this.outline(operation);
      context.stroke(new Path2D(`M${fromX},${fromY}C${fromX},${middle} ${toX},${middle} ${toX},${toY + 6}`));
      context.fill(new Path2D(`M${toX},${toY}l-4.5,8h9z`));
    }
  }
}
