// Makes a part of the page like its fresh copy. Nodes stay where they can, and with them focus, selection and scrolling.

let hasHeldBack = false;

/**
 * Nodes of one identity stand for the same thing.
 * @param {Node} node
 * @returns {string}
 */
function identity(node) {
  const own = node instanceof Element ? node.id || (node.getAttribute("data-key") ?? node.getAttribute("class")) : "";
  return `${node.nodeName} ${own}`;
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function patchAttributes(old, fresh) {
  // What is open is the reader's choice.
  for (const name of old.getAttributeNames().filter((name) => name !== "open" && !fresh.hasAttribute(name))) {
    old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) {
      old.setAttribute(name, value);
    }
  }
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function patchChildren(old, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const child of old.childNodes) {
    unused.set(identity(child), [...(unused.get(identity(child)) ?? []), child]);
  }
  const pairs = [...fresh.childNodes].map((child) => ({ child, kept: unused.get(identity(child))?.shift() }));
  [...unused.values()].flat().forEach((child) => child.remove());
  let next = old.firstChild;
  for (const { child, kept } of pairs) {
    if (kept === next) {
      next = next.nextSibling;
    } else {
      old.insertBefore(kept ?? child, next);
    }
    if (kept) {
      patchNode(kept, child);
    }
  }
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function patchNode(old, fresh) {
  if (old instanceof Element && fresh instanceof Element) {
    // The script fills those that are its own, and the reader may be filling in a form.
    if (!old.matches("[data-own], form:focus-within")) {
      patchAttributes(old, fresh);
      patchChildren(old, fresh);
    }
  } else if (old.nodeValue !== fresh.nodeValue) {
    if (isSelected(old)) {
      hasHeldBack = true;
    } else {
      old.nodeValue = fresh.nodeValue;
    }
  }
}

/**
 * @param {Node} node
 * @returns {boolean}
 */
function isSelected(node) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.containsNode(node, true);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 * @returns {boolean} Whether some text is left as it was, because it is selected.
 */
export function patch(old, fresh) {
  const focused = document.activeElement;
  hasHeldBack = false;
  patchNode(old, fresh);
  // A row that has changed its place has lost the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
  return hasHeldBack;
}
