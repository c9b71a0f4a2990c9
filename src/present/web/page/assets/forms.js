// Keeps forms, their answers and their downloads in agreement.

/** @type {Record<string, string[] | undefined>} Filling in one field empties those that say the same in another way. */
const RIVALS = { month: ["since", "until"], since: ["month"], until: ["month"] };

/**
 * Where it leads, with what is in it now.
 * @param {HTMLFormElement} form
 * @returns {URL}
 */
function targetOf(form) {
  const url = new URL(form.action);
  for (const [name, value] of new FormData(form)) {
    url.searchParams.append(name, String(value).replace(/\r?\n/g, "\r\n"));
  }
  return url;
}

// To the address that it is at already, a browser would only scroll.
document.addEventListener("submit", (event) => {
  const target = event.target instanceof HTMLFormElement ? targetOf(event.target) : null;
  if (target?.hash && target.search === location.search) {
    event.preventDefault();
    location.hash = target.hash;
    location.reload();
  }
});

document.addEventListener("input", (event) => {
  const form = event.target instanceof Element ? event.target.closest("form") : null;
  for (const name of event.target instanceof HTMLInputElement ? (RIVALS[event.target.name] ?? []) : []) {
    const rival = form?.elements.namedItem(name);
    if (rival instanceof HTMLInputElement) {
      rival.value = "";
    }
  }
  const download = form?.closest("section")?.querySelector("#csv");
  if (form && download) {
    const target = targetOf(form);
    target.searchParams.set("format", "csv");
    download.setAttribute("href", `./${target.search}`);
  }
});

// After Back, a form would still hold the next question, above the answer to its own.
addEventListener("pageshow", (event) => {
  for (const form of event.persisted ? document.forms : []) {
    form.reset();
    form.dispatchEvent(new Event("input", { bubbles: true }));
  }
});
