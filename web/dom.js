// Views describe elements with h(), and patch() changes only what differs. So focus, selected
// text and scrolling survive a frame, and no text is ever parsed as markup.

const SVG_TAGS = new Set(["svg", "path"]);
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const described = new WeakMap();

export const byId = (id) => document.getElementById(id);

// `key` keeps an element with its subject as the order changes. A child that is null or false
// leaves a place empty.
export const h = (tag, attributes, ...children) => ({ tag, attributes, children: children.flat() });

// Spells out the characters that would hide or reorder text.
export function visible(text) {
  return String(text).replace(UNPRINTABLE, (character) => {
    const code = character.codePointAt(0);
    const [letter, digits] = code < 0x80 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
    return ESCAPES[character] ?? `\\${letter}${code.toString(16).padStart(digits, "0")}`;
  });
}

function create(tag) {
  if (!tag) return document.createTextNode("");
  if (SVG_TAGS.has(tag)) return document.createElementNS("http://www.w3.org/2000/svg", tag);
  return document.createElement(tag);
}

function setAttribute(node, name, value) {
  if (name === "onclick") node.onclick = value;
  else if (name === "percent") node.style.width = `${value}%`; // the policy forbids style=""
  else if (value == null) node.removeAttribute(name);
  else if (name !== "key") node.setAttribute(name, visible(value));
}

function update(node, key, next) {
  const last = described.get(node)?.description;
  described.set(node, { key, description: next });
  if (!next.tag) {
    if (next !== last) node.data = visible(next);
    return;
  }
  for (const name in last?.attributes) if (!(name in next.attributes)) setAttribute(node, name, null);
  for (const name in next.attributes)
    if (next.attributes[name] !== last?.attributes[name]) setAttribute(node, name, next.attributes[name]);
  patch(node, next.children);
}

// Moving a node drops its focus and its selection, so the others move around such a one. Asking
// the selection itself would lay the page out again each time, which asking its range does not.
function arrange(parent, nodes) {
  const selection = getSelection();
  const range = parent.isConnected && selection.rangeCount ? selection.getRangeAt(0) : null;
  const inUse = new Set([...parent.childNodes].filter((node) =>
    node.contains(document.activeElement) || (range && !range.collapsed && range.intersectsNode(node))));
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || inUse.has(node)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

export function patch(parent, children) {
  const spare = new Map();
  for (let node = parent.firstChild; node; node = node.nextSibling)
    spare.set(described.get(node)?.key ?? node, node);
  const nodes = new Map();
  children.forEach((child, place) => {
    if (child == null || child === false) return;
    let key = `${child.tag} ${child.attributes?.key ?? `#${place}`}`;
    while (nodes.has(key)) key += "+";
    const node = spare.get(key) ?? create(child.tag);
    spare.delete(key);
    update(node, key, child);
    nodes.set(key, node);
  });
  for (const node of spare.values()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes.values()) {
    if (node !== next) return arrange(parent, nodes.values());
    next = node.nextSibling;
  }
}

export const put = (id, ...children) => patch(byId(id), children.flat());
