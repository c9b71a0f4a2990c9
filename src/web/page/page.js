// @ts-check
"use strict";

const REFRESH_MS = 5000;

/** @type {Record<string, Intl.DateTimeFormatOptions>} */
const TIME_STYLES = {
  clock: { timeStyle: "long" },
  minute: { timeStyle: "short" },
  date: { month: "short", day: "numeric" },
};

/** @param {ParentNode} root */
function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, TIME_STYLES[time.dataset.style ?? "clock"]);
  }
}

/** @returns {Promise<HTMLElement | null>} */
async function fetchLivePart() {
  const url = new URL(location.pathname + location.search, location.origin);
  url.searchParams.set("refresh", "");
  const response = await fetch(url, { signal: AbortSignal.timeout(2 * REFRESH_MS) });
  return new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
}

/**
 * Keeps what the reader has opened, scrolled to or focused.
 * @param {HTMLElement} old
 * @param {HTMLElement} fresh
 */
function replace(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement?.getAttribute("href") : null;
  const scrolled = [...old.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  fresh.querySelector("details")?.toggleAttribute("open", old.querySelector("details[open]") !== null);
  localiseTimes(fresh);
  old.replaceWith(fresh);
  fresh.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  [...fresh.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
}

/** @returns {Promise<void>} */
async function refresh() {
  const fresh = await fetchLivePart().catch(() => null);
  const old = document.getElementById("live");
  document.getElementById("offline")?.toggleAttribute("hidden", fresh !== null);
  if (fresh && old) {
    replace(old, fresh);
  }
}

/** @returns {Promise<void>} */
async function keepRefreshing() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (!document.hidden) {
      await refresh();
    }
  }
}

localiseTimes(document);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
keepRefreshing();
