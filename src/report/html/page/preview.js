// The plan, the critical path, and the timeline as it would be after a fix. preview.h describes the data.

/**
 * @typedef {Stretch & {track: number}} TrackStretch
 * @typedef {{tracks: number[], ranges: number[]}} PackedStretches
 * @typedef {{fixes: string[], ranges: number[]}} Forecast
 * @typedef {Stretch & {path: PackedStretches, nodes: PackedStretches, forecasts: Forecast[]}} PreviewData
 */

/** @param {PackedStretches} packed @returns {TrackStretch[]} */
function unpackStretches({tracks, ranges}) {
  let ns = 0;
  return tracks.map((track, index) => {
    const start = ns + ranges[2 * index];
    ns = start + ranges[2 * index + 1];
    return {track, start_ns: start, end_ns: ns};
  });
}

/** Where a fix would move the times of one track: straight lines between the ends of its nodes. */
class Warp {
  constructor() {
    /** @type {number[]} */
    this.before = [];
    /** @type {number[]} */
    this.after = [];
  }

  /** @param {number} before @param {number} after */
  add(before, after) {
    const last = this.before.length - 1;
    this.before.push(last < 0 ? before : Math.max(before, this.before[last]));
    this.after.push(last < 0 ? after : Math.max(after, this.after[last]));
  }

  /** @param {Stretch} stretch */
  covers(stretch) {
    return stretch.end_ns >= this.before[0] && stretch.start_ns < this.before[this.before.length - 1];
  }

  /** @param {number} ns */
  at(ns) {
    const {before, after} = this;
    const next = countUpTo(before.length, index => before[index], ns);
    if (next === 0 || next === before.length) return after[Math.max(next - 1, 0)];
    const share = (ns - before[next - 1]) / (before[next] - before[next - 1]);
    return after[next - 1] + share * (after[next] - after[next - 1]);
  }

  /**
   * Keeps the slices that it covers, and that the fix leaves some time.
   * @param {Lane} lane @param {(lane: number) => Warp | undefined} warpOfLane
   */
  apply(lane, warpOfLane) {
    const busy = Array.from({length: lane.length}, (_, index) => lane.densityOf(index));
    const columns = Object.values(lane).filter(column => ArrayBuffer.isView(column) && column !== lane.busyBefore);
    let kept = 0;
    for (let index = 0; index < lane.length; index++) {
      const start = this.at(lane.starts[index]), end = this.at(lane.ends[index]);
      if (end <= start || !this.covers({start_ns: lane.starts[index], end_ns: lane.ends[index]})) continue;
      for (const column of columns) column[kept] = column[index];
      const launcher = warpOfLane(lane.launchLanes[kept]);
      lane.launchStarts[kept] = launcher ? launcher.at(lane.launchStarts[kept]) : start;
      [lane.starts[kept], lane.ends[kept]] = [start, end];
      lane.busyBefore[kept + 1] = lane.busyBefore[kept] + busy[index] * (end - start);
      kept++;
    }
    lane.length = kept;
  }
}

class Preview {
  /** @param {Results} report @param {TimelineData} timeline @param {PreviewData} data */
  constructor(report, timeline, data) {
    this.report = report;
    this.timeline = timeline;
    this.data = data;
    this.path = unpackStretches(data.path);
  }

  /** @param {Forecast} forecast */
  static titleOf({fixes}) {
    return fixes.length > 1 ? "After the whole plan" : `After fixing ${fixes[0].replace(/_/g, " ")}`;
  }

  /** @param {Forecast} forecast */
  warpsOf(forecast) {
    const after = unpackStretches({tracks: this.data.nodes.tracks, ranges: forecast.ranges});
    /** @type {Map<number, Warp>} */
    const warps = new Map();
    unpackStretches(this.data.nodes).forEach((node, index) => {
      const warp = warps.get(node.track) || new Warp();
      warp.add(node.start_ns, after[index].start_ns);
      warp.add(node.end_ns, after[index].end_ns);
      warps.set(node.track, warp);
    });
    return warps;
  }

  /**
   * The first steps of the steady state after some fixes, and the time that they would no longer need.
   * @param {Forecast} forecast
   */
  show(forecast) {
    const {rows} = this.timeline, warps = this.warpsOf(forecast);
    const threads = rows.filter(row => row.device === null && warps.has(row.track));
    /** @param {Row} row */
    const warpOf = row => {
      // A thread with no nodes of its own works for one that has.
      const leader = row.device === null && !warps.has(row.track) && threads.find(one => one.process === row.process);
      return warps.get((leader || row).track);
    };
    const laneWarps = new Map(rows.flatMap(row => row.lanes.map(number => [number, warpOf(row)])));

    const model = new TimelineModel(this.report, this.timeline);
    model.lanes.forEach((lane, number) => (laneWarps.get(number) || new Warp()).apply(lane, one => laneWarps.get(one)));
    const host = threads.length ? warpOf(threads[0]) : undefined;
    const records = !host ? [] : this.report.frames.records.filter(frame => host.covers(frame))
      .map(frame => ({...frame, start_ns: host.at(frame.start_ns), end_ns: host.at(frame.end_ns)}));
    const end = Math.max(...[...warps.values()].map(warp => warp.at(this.data.end_ns)));
    const saved = {start_ns: Math.min(end, this.data.end_ns), end_ns: this.data.end_ns};
    return {model, frames: {...this.report.frames, records}, saved};
  }
}

/**
 * A line along the top of each track while the path runs there, with a thin one where it moves to another.
 * @param {Painter} painter @param {TrackStretch[]} path
 */
function drawCriticalPath(painter, path) {
  const {timeline} = painter;
  const tops = new Map(timeline.model.tracks.map(track =>
    [track.number, timeline.headHeight + track.top - timeline.scroller.scrollTop + 1]));
  let index = countUpTo(path.length, place => path[place].end_ns, timeline.view.start_ns);
  for (; index < path.length && path[index].start_ns < timeline.view.end_ns; index++) {
    const {track, start_ns: start, end_ns: end} = path[index];
    const y = tops.get(track), nextY = index + 1 < path.length ? tops.get(path[index + 1].track) : undefined;
    const [left, right] = [start, end].map(ns => clamp(timeline.xOf(ns), 0, timeline.width));
    if (y === undefined) continue;
    painter.box("ink", 1, left, y, Math.max(right - left, 0.25), 3);
    if (nextY === undefined || right - left < 8) continue;
    painter.box("ink", 0.4, right, Math.min(y, nextY), 1, Math.abs(y - nextY) + 3);
  }
}

/** @param {Results} report @param {Timeline?} timeline */
function planSection({plan, critical_path: path}, timeline) {
  /** @type {Column<PlanRow>[]} */
  const columns = [
    {title: "Fix", isName: true, value: ({fixes}) => inWords(`${fixes[1] ? "then_" : ""}${fixes.slice(-1)}`)},
    {title: "Saving so far", value: row => row.recoverable_ns, format: formatTime},
    {title: "Share", value: row => row.share, format: formatShare},
  ];
  const kinds = Object.entries(path ? path.by_kind_ns : {}).filter(([, ns]) => ns > 0).sort((a, b) => b[1] - a[1]);
  const hasForecast = !!timeline && timeline.preview.data.forecasts.length > 0;
  return plan.length === 0 || !path ? null : section("plan", "Plan", "Each row adds a fix to those above it.",
    element("div", "card", new Table(columns, plan, {sortBy: null}).node,
      element("p", "faint", `The critical path is ${formatTime(path.length_ns)} long: ` +
        `${kinds.map(([kind, ns]) => `${formatShare(ns / path.length_ns)} ${kind}`).join(", ")}.`),
      hasForecast && button("Show the timeline afterwards", () => {
        timeline.choose(0);
        timeline.section.scrollIntoView();
      })));
}
