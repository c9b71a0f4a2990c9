// Keeps the page fresh.

import "./forms.js";
import { readOut } from "./charts.js";
import { patch } from "./patch.js";

const REFRESH_MS = 5000;

/** @returns {Promise<HTMLElement | "refused" | "offline">} */
async function fetchLivePart() {
  try {
    // The address may hold a password, which fetch refuses.
    const url = new URL(location.pathname + location.search, location.origin);
    const response = await fetch(url, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(2 * REFRESH_MS) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return response.status === 401 ? "refused" : (page.getElementById("live") ?? "offline");
  } catch {
    return "offline";
  }
}

/** @param {HTMLElement} live */
async function refresh(live) {
  const fresh = await fetchLivePart();
  for (const trouble of ["offline", "refused"]) {
    document.getElementById(trouble)?.toggleAttribute("hidden", fresh !== trouble);
  }
  if (typeof fresh === "string") {
    return;
  }
  if (live.matches(".waiting") && !fresh.matches(".waiting")) {
    location.reload();
  } else if (!live.matches(":active")) {
    // While a button is down, what is under it must stay there.
    const hasHeldBack = patch(live, fresh);
    document.getElementById("held")?.toggleAttribute("hidden", !hasHeldBack);
    readOut();
    await renewFindings();
  }
}

/** Findings are not refreshed, but their alert must not outlast the fall of their pool. */
async function renewFindings() {
  const findings = document.getElementById("findings");
  if (findings?.querySelector(".until-live") && document.querySelector("#now tr.live")) {
    const response = await fetch(new URL(location.pathname + location.search, location.origin)).catch(() => null);
    const fresh = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html").getElementById("findings");
    findings.replaceWith(fresh ?? findings);
  }
}

/** @param {HTMLElement} live */
async function keepRefreshing(live) {
  document.addEventListener("visibilitychange", () => document.hidden || refresh(live));
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (!document.hidden) {
      await refresh(live);
    }
  }
}

function offerOwnZone() {
  const [link, zone] = [document.getElementById("own-zone"), Intl.DateTimeFormat().resolvedOptions().timeZone];
  if (link instanceof HTMLAnchorElement && zone !== document.getElementById("zone")?.textContent) {
    const parameters = new URLSearchParams(link.search);
    parameters.set("time_zone", zone);
    link.setAttribute("href", `./?${parameters}`);
    link.textContent = `Use ${zone}`;
    link.hidden = false;
  }
}

const live = document.getElementById("live");
offerOwnZone();
readOut();
if (live) {
  keepRefreshing(live);
}
