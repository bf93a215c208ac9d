// The timeline's data: lanes of slices that never overlap, in the form that timeline.h describes, and their rows.

/**
 * @typedef {{lane: Lane, index: number}} Slice
 * @typedef {{kind: string, label: string, name: string, attributes: Attributes, colour: string, shade: number,
 *   stack: number}} Look
 */

/** @param {string} base64 */
function readVarints(base64) {
  const bytes = atob(base64);
  const values = new Float64Array(bytes.length);
  let count = 0;
  for (let i = 0, scale = 1; i < bytes.length; i++) {
    const byte = bytes.charCodeAt(i);
    values[count] += (byte & 127) * scale;
    scale = byte < 128 ? 1 : scale * 128;
    if (byte < 128) count++;
  }
  return values.subarray(0, count);
}

class Lane {
  /** @param {string} base64 */
  constructor(base64) {
    const values = readVarints(base64);
    const most = Math.floor(values.length / 3);
    this.length = 0;
    this.starts = new Float64Array(most);
    this.ends = new Float64Array(most);
    this.looks = new Uint32Array(most);
    /** The events in each slice: more than one makes it a block. */
    this.counts = new Float64Array(most).fill(1);
    /** The time that the events cover, in all the slices before each. */
    this.busyBefore = new Float64Array(most + 1);
    this.launchLanes = new Int16Array(most).fill(-1);
    this.launchStarts = new Float64Array(most);
    /** From the top of the rows; NaN while it is folded away. */
    this.y = NaN;
    for (let next = 0, time = 0; next < values.length; this.length++) {
      const index = this.length;
      const start = this.starts[index] = time + values[next++];
      time = this.ends[index] = start + values[next++];
      const flags = values[next] % 4;
      this.looks[index] = Math.floor(values[next++] / 4);
      if (flags & 1) this.counts[index] = values[next++];
      this.busyBefore[index + 1] = this.busyBefore[index] + (flags & 1 ? values[next++] : time - start);
      if (flags & 2) {
        this.launchLanes[index] = values[next++];
        const zigzag = values[next++];
        this.launchStarts[index] = start - (zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2);
      }
    }
  }

  /**
   * The first slice that ends after this time.
   * @param {number} ns
   */
  firstAfter(ns) {
    return countUpTo(this.length, index => this.ends[index], ns);
  }

  /**
   * The time covered up to this one, taking a block as evenly filled.
   * @param {number} ns
   */
  busyUntil(ns) {
    const index = this.firstAfter(ns);
    if (index === this.length || this.starts[index] >= ns) return this.busyBefore[index];
    return this.busyBefore[index] + this.densityOf(index) * (ns - this.starts[index]);
  }

  /** @param {number} index */
  busyOf(index) {
    return this.busyBefore[index + 1] - this.busyBefore[index];
  }

  /** @param {number} index */
  densityOf(index) {
    return this.ends[index] > this.starts[index] ? this.busyOf(index) / (this.ends[index] - this.starts[index]) : 1;
  }

  /**
   * The slice at a time, or the nearest within `slack`.
   * @param {number} ns @param {number} slack @returns {Slice?}
   */
  sliceAt(ns, slack) {
    const next = this.firstAfter(ns);
    const ahead = next < this.length ? this.starts[next] - ns : Infinity;
    const behind = next > 0 ? ns - this.ends[next - 1] : Infinity;
    return Math.min(ahead, behind) > slack ? null : {lane: this, index: ahead <= behind ? next : next - 1};
  }
}

/**
 * The CSS variable for each kind of event. A call has the colour of the idle time that it causes.
 * @type {Record<string, string>}
 */
const KIND_COLOURS = {
  kernel: "compute", dispatch: "compute", pass: "compute", draw: "compute", batch: "batch", copy: "copy", fill: "copy",
  communication: "communication", gpu_scope: "gpu-scope", recording: "gpu-scope", host_scope: "scope",
  sample: "scope", operator: "operator", overhead: "profiler", launch_call: "launch", sync_call: "sync",
  copy_call: "copy", allocation_call: "allocation", compile_call: "compilation", module_load_call: "compilation",
  present_call: "present", instant: "host", stack_sample: "host",
};

/** A queue or a thread. */
class Track {
  /** @param {Results} report @param {Row[]} rows @param {Lane[]} lanes @param {boolean} hasOneProcess */
  constructor(report, rows, lanes, hasOneProcess) {
    const [row] = rows;
    const isQueue = row.device !== null;
    const process = row.rank !== null ? `rank ${row.rank}` : `process ${row.process}`;
    this.number = row.track;
    this.device = row.device;
    this.name = row.name || (row.track === 0 ? "marks" : `${isQueue ? "queue" : "thread"} ${row.id}`);
    this.owner = isQueue ? deviceLabel(report, row.device) || "GPU" : hasOneProcess ? "Host" : process;
    this.bands = rows.sort((a, b) => a.band - b.band).map(band => band.lanes.map(number => lanes[number]));
    this.weight = this.bands.flat().reduce((sum, lane) => sum + lane.length, 0);
    this.isFoldable = this.bands.some(band => band.length > Track.foldedDepth + 1);
    this.isFolded = this.isFoldable;
    this.top = 0;
    this.bottom = 0;
  }

  static get foldedDepth() {
    return 6;
  }

  shownLanes() {
    return this.bands.flatMap(band => this.isFolded ? band.slice(0, Track.foldedDepth) : band);
  }
}

class TimelineModel {
  /** @param {Results} report @param {TimelineData} data */
  constructor(report, data) {
    this.stacks = data.stacks;
    this.lanes = data.lanes.map(base64 => new Lane(base64));
    /** @type {Look[]} */
    this.looks = data.styles.map(([kindNumber, name, attributes, stack]) => {
      const [label, whole = label] = data.names[name];
      const kind = data.kinds[kindNumber];
      const colour = KIND_COLOURS[kind] || "unknown";
      return {kind, label, name: whole, attributes: data.attributes[attributes], colour, shade: shadeOf(label), stack};
    });
    const hasOneProcess = new Set(data.rows.map(row => row.process).filter(id => id !== null)).size < 2 &&
      new Set(data.rows.map(row => row.rank).filter(rank => rank !== null)).size < 2;
    /** @param {Track} track */
    const order = track => track.device === null ? Number.MAX_SAFE_INTEGER : track.device;
    this.tracks = [...new Set(data.rows.map(row => row.track))]
      .map(track => new Track(report, data.rows.filter(row => row.track === track), this.lanes, hasOneProcess))
      .sort((a, b) => order(a) - order(b) || b.weight - a.weight);
    this.height = 0;
    this.layOut();
  }

  layOut() {
    let y = 0;
    for (const lane of this.lanes) lane.y = NaN;
    for (const track of this.tracks) {
      track.top = y;
      track.shownLanes().forEach((lane, depth) => {
        lane.y = y + 5 + depth * LAYOUT.lane;
      });
      y = track.bottom = y + 9 + track.shownLanes().length * LAYOUT.lane;
    }
    this.height = y;
  }

  /** @param {Slice} slice */
  lookOf({lane, index}) {
    return this.looks[lane.looks[index]];
  }

  /**
   * The slice that holds an operation's launch call.
   * @param {Slice} slice
   */
  launchOf({lane, index}) {
    const callLane = this.lanes[lane.launchLanes[index]];
    return callLane ? callLane.sliceAt(lane.launchStarts[index], 0) : null;
  }

  /**
   * The first operations that a call launched, or else the operation itself.
   * @param {Slice} slice
   */
  linkedOperations(slice) {
    if (slice.lane.launchLanes[slice.index] >= 0) return [slice];
    const number = this.lanes.indexOf(slice.lane), start = slice.lane.starts[slice.index];
    /** @type {Slice[]} */
    const found = [];
    if (slice.lane.counts[slice.index] > 1) return found;
    for (const lane of this.tracks.flatMap(track => track.device === null ? [] : track.shownLanes())) {
      for (let index = 0; index < lane.length && found.length < 16; index++) {
        if (lane.launchStarts[index] === start && lane.launchLanes[index] === number) found.push({lane, index});
      }
    }
    return found;
  }

  /** @param {Slice} slice @returns {[string, Facts]} */
  describe(slice) {
    const {lane, index} = slice;
    const look = this.lookOf(slice), launch = this.launchOf(slice);
    const start = lane.starts[index], length = lane.ends[index] - start;
    if (lane.counts[index] > 1) {
      return [`${formatCount(lane.counts[index])} short events, merged`, [
        ["Their time", `${formatTime(lane.busyOf(index))} of ${formatTime(length)}`],
        ["Start", formatMoment(start, length / 10)],
        ["The longest", look.label],
      ]];
    }
    const isCallWhole = launch && launch.lane.counts[launch.index] === 1;
    return [look.label, [
      ["Kind", look.kind.replace(/_/g, " ")],
      ["Duration", look.kind !== "instant" && formatTime(length)],
      ["Start", formatMoment(start, length / 10)],
      ["Line", framesOf(this.stacks, look.stack).filter(([, isUsers]) => isUsers).map(([label]) => label)[0]],
      ["Launched by", launch && isCallWhole && this.lookOf(launch).label],
      ["Launch delay", launch && formatTime(start - lane.launchStarts[index])],
      ...attributeFacts(look.attributes),
    ]];
  }
}
