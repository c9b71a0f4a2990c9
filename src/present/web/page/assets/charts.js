// Reads out the charts at one time, which a pointer or the arrow keys choose, and zooms in on them.

/** @typedef {[since: number, until: number, words: string]} Step */
/** @typedef {{ since: number, until: number, steps: Step[] }} Period */

/** A shorter drag is a click. */
const DRAG_PIXELS = 10;
/** Enter shows about so many steps. */
const ZOOM_STEPS = 10;
/** Browsers limit how often an address may change. */
const ADDRESS_DELAY_MS = 400;

/** @type {number | null} In seconds since 1970. Null is the latest. */
let chosen = Date.parse(new URLSearchParams(location.search).get("at") ?? "") / 1000 || null;
let addressTimer = 0;
/** @type {{ time: number, x: number } | null} */
let dragStart = null;

/** @returns {Period} */
function period() {
  const box = document.querySelector(".charts");
  const { since, until, steps } = box instanceof HTMLElement ? box.dataset : {};
  return { since: Number(since), until: Number(until), steps: JSON.parse(steps ?? "[]") };
}

/**
 * @param {Step[]} steps
 * @param {number | null} time
 * @returns {number} -1 in a gap.
 */
function placeOf(steps, time) {
  return time === null ? steps.length - 1 : steps.findIndex(([since, until]) => since <= time && time < until);
}

/**
 * @param {number} time
 * @returns {string}
 */
function text(time) {
  return new Date(1000 * Math.floor(time)).toISOString().replace(".000", "");
}

/**
 * With the moment that is being read.
 * @param {string} search
 * @returns {URLSearchParams}
 */
function withMoment(search) {
  const parameters = new URLSearchParams(search);
  if (chosen !== null) {
    parameters.set("at", text(chosen));
  }
  return parameters;
}

/** @param {number} time */
function choose(time) {
  chosen = time;
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", `?${withMoment(location.search)}${location.hash}`), ADDRESS_DELAY_MS);
}

/** @param {MouseEvent} event */
function takeMomentAlong(event) {
  const link = event.target instanceof Element ? event.target.closest("#zoom-in, #zoom-out, #own-zone") : null;
  if (link instanceof HTMLAnchorElement && link.href && chosen !== null) {
    const parameters = withMoment(link.search);
    const [since, until] = ["since", "until"].map((name) => Date.parse(parameters.get(name) ?? "") / 1000);
    if (chosen < since || chosen >= until) {
      const start = chosen - (until - since) / 2;
      parameters.set("since", text(start - (start % 60)));
      parameters.set("until", text(start - (start % 60) + until - since));
    }
    link.search = String(parameters);
  }
}

export function readOut() {
  const { since, until, steps } = period();
  if (chosen !== null && (chosen < since || chosen >= until)) {
    chosen = null;
  }
  const place = placeOf(steps, chosen);
  const bounds = chosen === null ? [since, since] : [steps[place]?.[0] ?? chosen, steps[place]?.[1] ?? chosen];
  const covered = [...bounds, dragStart?.time ?? bounds[0]].map((time) => (100 * (time - since)) / (until - since));
  const [left, right] = [Math.max(0, Math.min(...covered)), Math.min(100, Math.max(...covered))];
  for (const figure of document.querySelectorAll(".charts figure")) {
    const [output, cursor] = [figure.querySelector("output"), figure.querySelector(".cursor")];
    const values = JSON.parse(figure.getAttribute("data-readouts") ?? "[]")[place];
    const words = place < 0 ? "There is no data for this time." : `${steps[place][2]}\n${values}`;
    output?.setAttribute("aria-live", chosen !== null && figure.matches(":focus-within") ? "polite" : "off");
    if (output && output.textContent !== words) {
      output.textContent = words;
    }
    cursor?.setAttribute("x", `${left}%`);
    cursor?.setAttribute("width", `${Math.max(0, right - left)}%`);
  }
}

/**
 * To the steps that lie between two times.
 * @param {number} start
 * @param {number} end
 * @param {string} anchor
 */
function zoom(start, end, anchor) {
  const steps = period().steps.filter(([since, until]) => until > start && since <= end);
  const parameters = withMoment(location.search);
  if (steps.length > 0) {
    clearTimeout(addressTimer);
    parameters.delete("range");
    parameters.set("since", text(steps[0][0]));
    parameters.set("until", text(steps[steps.length - 1][1]));
    location.assign(`./?${parameters}#${anchor}`);
  }
}

/**
 * @param {Event} event
 * @returns {Element | null}
 */
function plotOf(event) {
  return event.target instanceof Element ? event.target.closest(".plot") : null;
}

/** @param {PointerEvent} event */
function follow(event) {
  const plot = plotOf(event);
  const start = dragStart;
  if (event.type === "pointerup" || event.type === "pointercancel") {
    dragStart = null;
  }
  if (!plot || event.type === "pointercancel") {
    return;
  }
  const [{ since, until }, { left, width }] = [period(), plot.getBoundingClientRect()];
  const time = Math.min(until - 1, since + (until - since) * Math.max(0, (event.clientX - left) / width));
  choose(time);
  // A finger that slides reads the chart.
  if (event.type === "pointerdown" && event.pointerType === "mouse" && event.button === 0) {
    dragStart = { time, x: event.clientX };
    plot.setPointerCapture(event.pointerId);
  } else if (event.type === "pointerup" && start && Math.abs(event.clientX - start.x) >= DRAG_PIXELS) {
    zoom(Math.min(start.time, time), Math.max(start.time, time), "history");
  }
  readOut();
}

/** @param {KeyboardEvent} event */
function step(event) {
  if (!plotOf(event) || event.altKey || event.ctrlKey || event.metaKey) {
    return;
  }
  const { steps } = period();
  const place = steps.filter(([since]) => chosen === null || since <= chosen).length - 1;
  /** @param {number} offset */
  const startOf = (offset) => steps[Math.max(0, Math.min(steps.length - 1, place + offset))][0];
  /** @type {Record<string, number | undefined>} */
  const offsets = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -steps.length, End: steps.length };
  const offset = offsets[event.key];
  if (offset !== undefined) {
    event.preventDefault();
    choose(startOf(offset));
    readOut();
  } else if (event.key === "Enter") {
    zoom(startOf(-ZOOM_STEPS / 2), startOf(ZOOM_STEPS / 2), plotOf(event)?.id ?? "");
  }
}

for (const type of /** @type {const} */ (["pointerdown", "pointermove", "pointerup", "pointercancel"])) {
  document.addEventListener(type, follow);
}
document.addEventListener("keydown", step);
document.addEventListener("click", takeMomentAlong);
