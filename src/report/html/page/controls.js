// Mouse, touch and keyboard for the timeline.

/** @param {Timeline} timeline @param {MouseEvent} event */
function hoverAt(timeline, event) {
  const {offsetX: x, offsetY: y} = event;
  const frame = timeline.frameAt(x, y), track = x < LAYOUT.gutter && timeline.trackAt(y);
  const wasHovering = timeline.hovered !== null;
  timeline.hovered = timeline.emphasisAt(x, y);
  if (timeline.hovered) tooltip.show(event, ...timeline.model.describe(timeline.hovered.slice));
  else if (frame) tooltip.show(event, frameTitle(timeline.frames, frame), frameFacts(frame));
  else if (track) tooltip.show(event, track.name, [["On", track.owner]]);
  else tooltip.hide();
  if (timeline.hovered || wasHovering) timeline.redraw();
}

/** @param {Timeline} timeline @param {number} x @param {number} y */
function clickAt(timeline, x, y) {
  const frame = timeline.frameAt(x, y), track = timeline.trackAt(y);
  if (frame) timeline.reveal(frameStretch(frame), frameTitle(timeline.frames, frame));
  else if (x < LAYOUT.gutter && track && track.isFoldable) timeline.toggleFold(track);
  else timeline.select(timeline.emphasisAt(x, y));
}

/** @param {Timeline} timeline */
function zoomToSelection(timeline) {
  if (!timeline.selected) return;
  const {lane, index} = timeline.selected.slice;
  timeline.frame({start_ns: lane.starts[index], end_ns: lane.ends[index]});
}

/**
 * What a drag from a point does, given the point that it has reached.
 * @param {Timeline} timeline @param {PointerEvent} start @returns {(x: number, y: number) => void}
 */
function dragFrom(timeline, {offsetX: fromX, offsetY: fromY, shiftKey}) {
  const {range, scroller} = timeline;
  const held = timeline.timeAt(fromX), scrolled = scroller.scrollTop;
  /** @param {number} x */
  const placeOf = x => (x - LAYOUT.gutter) / (timeline.width - LAYOUT.gutter);
  if (fromY < LAYOUT.overview && fromX >= LAYOUT.gutter) {
    return x => timeline.look(range.start_ns + placeOf(x) * lengthOf(range), 0.5, lengthOf(timeline.view));
  }
  if (shiftKey) {
    return x => timeline.mark(
      {start_ns: Math.min(held, timeline.timeAt(x)), end_ns: Math.max(held, timeline.timeAt(x))}, "Measured");
  }
  return (x, y) => {
    timeline.look(held, placeOf(x), lengthOf(timeline.view));
    scroller.scrollTop = scrolled + fromY - y;
  };
}

/** @param {Timeline} timeline */
function listenToPointer(timeline) {
  const {canvas} = timeline;
  /** @type {{x: number, y: number, hasMoved: boolean, move: (x: number, y: number) => void}?} */
  let drag = null;
  canvas.addEventListener("pointerdown", event => {
    if (event.button !== 0) return;
    drag = {x: event.offsetX, y: event.offsetY, hasMoved: false, move: dragFrom(timeline, event)};
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", event => {
    if (!drag) return hoverAt(timeline, event);
    drag.hasMoved = drag.hasMoved || Math.hypot(event.offsetX - drag.x, event.offsetY - drag.y) > 3;
    if (drag.hasMoved) drag.move(event.offsetX, event.offsetY);
    tooltip.hide();
  });
  canvas.addEventListener("pointerup", () => {
    if (drag && !drag.hasMoved && drag.y < LAYOUT.overview) drag.move(drag.x, drag.y);
    else if (drag && !drag.hasMoved) clickAt(timeline, drag.x, drag.y);
    drag = null;
  });
  canvas.addEventListener("pointerleave", () => {
    drag = timeline.hovered = null;
    tooltip.hide();
    timeline.redraw();
  });
  canvas.addEventListener("dblclick", () => zoomToSelection(timeline));
}

/**
 * The wheel is left to the page while that is scrolling past, over the labels, and when all is in view.
 * @param {Timeline} timeline
 */
function listenToWheel(timeline) {
  let lastScroll = -Infinity;
  addEventListener("wheel", event => {
    if (!event.defaultPrevented) lastScroll = event.timeStamp;
  }, {passive: true});
  timeline.canvas.addEventListener("wheel", event => {
    const isSideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const isAtLimit = !isSideways && event.deltaY > 0 && lengthOf(timeline.view) >= lengthOf(timeline.range);
    if (!event.ctrlKey && (event.timeStamp - lastScroll < 300 || event.offsetX < LAYOUT.gutter || isAtLimit)) return;
    event.preventDefault();
    const pixels = (isSideways ? event.deltaX || event.deltaY : event.deltaY) * (event.deltaMode ? 30 : 1);
    const place = clamp((event.offsetX - LAYOUT.gutter) / (timeline.width - LAYOUT.gutter), 0, 1);
    if (isSideways) timeline.pan(pixels);
    else timeline.zoom(Math.exp(clamp(pixels * (event.ctrlKey ? 0.01 : 0.003), -0.7, 0.7)), place);
    tooltip.hide();
  }, {passive: false});
}

/** @param {Timeline} timeline */
function listenToKeys(timeline) {
  /** @type {[string[], () => void][]} */
  const bindings = [
    [["w", "+", "="], () => timeline.zoom(1 / 1.5)],
    [["s", "-"], () => timeline.zoom(1.5)],
    [["a", "arrowleft"], () => timeline.pan(-120)],
    [["d", "arrowright"], () => timeline.pan(120)],
    [["arrowup"], () => timeline.scroller.scrollBy(0, -60)],
    [["arrowdown"], () => timeline.scroller.scrollBy(0, 60)],
    [["0", "home"], () => timeline.fit()],
    [["f"], () => zoomToSelection(timeline)],
    [["escape"], () => {
      timeline.mark(null, "");
      timeline.select(null);
    }],
  ];
  addEventListener("keydown", event => {
    const isMeant = event.target === timeline.canvas ||
      (timeline.canvas.matches(":hover") && !(event.target instanceof HTMLInputElement));
    const binding = bindings.find(([keys]) => keys.includes(event.key.toLowerCase()));
    if (!isMeant || !binding || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    tooltip.hide();
    binding[1]();
  });
}
