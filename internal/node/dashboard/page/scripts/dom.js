// Builds elements, and brings the page in line with them. Strings only ever become text.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number>} Attributes */

const svgTags = new Set(["svg", "path"]);

/**
 * @param {string} tag a tag's name, with any classes after dots, as in "td.number"
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = svgTags.has(name) ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  made.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    made.setAttribute(key, String(value));
  }
  made.append(...nodesOf(children));
  return made;
}

/**
 * An element with no attributes but its classes.
 * @param {string} name
 * @param {Child[]} children
 */
export function tag(name, ...children) {
  return element(name, {}, ...children);
}

/** @param {Child[]} children */
function nodesOf(children) {
  return children.flatMap((child) => {
    if (!child) return [];
    return typeof child === "string" ? document.createTextNode(child) : child;
  });
}

/** @param {string} id */
export function byID(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * Gives an element these children. It changes only what differs, so that a selection and the focus survive.
 * Children are matched by their data-key, or else by their order.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  const existing = byKey([...parent.childNodes]);
  const wanted = byKey(nodesOf(children));
  for (const [key, node] of existing) {
    if (!wanted.has(key)) parent.removeChild(node);
  }
  const nodes = [...wanted].map(([key, node]) => update(existing.get(key), node));

  // Moving a node ends a selection in it, so the others move around the one that holds it.
  const selected = getSelection()?.anchorNode ?? null;
  /** @type {Node | null} */
  let following = null;
  for (const node of nodes.reverse()) {
    const isNew = node.parentNode !== parent;
    if (isNew || (node.nextSibling !== following && !node.contains(selected))) {
      parent.insertBefore(node, following);
    }
    following = node;
  }
}

/** @param {Node[]} nodes */
function byKey(nodes) {
  /** @type {Map<string, Node>} */
  const keyed = new Map();
  for (const node of nodes) {
    const key = node instanceof Element ? node.getAttribute("data-key") : null;
    let count = 0;
    while (keyed.has(`${node.nodeName} ${count} ${key}`)) count++;
    keyed.set(`${node.nodeName} ${count} ${key}`, node);
  }
  return keyed;
}

/**
 * Makes the old node like the new one. It returns the node to keep.
 * @param {Node | undefined} old
 * @param {Node} wanted
 */
function update(old, wanted) {
  if (!old) return wanted;
  if (old.isEqualNode(wanted)) return old;
  if (old instanceof Element && wanted instanceof Element) {
    for (const name of old.getAttributeNames()) {
      if (!wanted.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of wanted.attributes) {
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    show(old, ...wanted.childNodes);
  } else {
    old.nodeValue = wanted.nodeValue;
  }
  return old;
}
