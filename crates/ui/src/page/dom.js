// Describes elements as plain values, and brings the document in line with them.
//
// All text reaches the document here, as text nodes and attribute values, and never as markup. An
// update touches only what differs, so focus, scroll, selection and typed text stay as they are.

/* global document, Element, HTMLElement, SVGElement, Text */

/**
 * An element's attributes. `key` tells it from its siblings between updates, `style` holds CSS
 * properties, and a name such as `onclick` holds a function.
 * @typedef {Record<string, unknown>} Attributes
 * @typedef {{ tag: string, attributes: Attributes, children: (View | string)[] }} View
 * @typedef {View | string | number | false | null | undefined} Item
 * @typedef {Item | { [index: number]: Content, length: number }} Content
 */

const SVG_TAGS = new Set(["svg", "g", "path", "rect", "line", "text"]);
const HIDING = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
/** @type {Record<string, string>} */
const SHORT_ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** @type {WeakMap<Node, View>} */
const drawnFrom = new WeakMap();

/**
 * Spells out each character that could hide or reorder text, as the command line does.
 * @param {string} text
 * @returns {string}
 */
export function visible(text) {
  return text.replace(HIDING, (found) => SHORT_ESCAPES[found] ?? `\\u{${found.codePointAt(0)?.toString(16)}}`);
}

/**
 * Describes an element.
 * @param {string} selector A tag with its classes, such as `p.note.quiet`.
 * @param {Attributes} attributes
 * @param {...Content} content
 * @returns {View}
 */
export function h(selector, attributes, ...content) {
  const [tag, ...classes] = selector.split(".");
  const allClasses = [...classes, attributes.class].filter(Boolean).join(" ");
  return { tag, attributes: { ...attributes, class: allClasses || null }, children: flatten(content) };
}

/**
 * Makes these the children of `parent`.
 * @param {Element} parent
 * @param {Content} content
 * @returns {void}
 */
export function draw(parent, content) {
  const focused = document.activeElement;
  updateChildren(parent, flatten(content));
  // An element that has moved up a list loses the focus on the way.
  if (focused instanceof HTMLElement && focused.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

/**
 * @param {Content} content
 * @returns {(View | string)[]}
 */
function flatten(content) {
  if (Array.isArray(content)) {
    return content.flatMap(flatten);
  }
  if (content === false || content === null || content === undefined || content === "") {
    return [];
  }
  return [typeof content === "object" && "tag" in content ? content : visible(String(content))];
}

/**
 * A node is reused only for a view of the same identity.
 * @param {View | string | undefined} view
 * @returns {string}
 */
function identity(view) {
  if (typeof view !== "object") {
    return "text";
  }
  const firstClass = String(view.attributes.class).split(" ")[0];
  return `${view.tag} ${view.attributes.key ?? firstClass}`;
}

/**
 * @param {Element} parent
 * @param {(View | string)[]} views
 * @returns {void}
 */
function updateChildren(parent, views) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const node of Array.from(parent.childNodes)) {
    const name = identity(drawnFrom.get(node));
    const alike = unused.get(name) ?? [];
    alike.push(node);
    unused.set(name, alike);
  }
  const nodes = views.map((view) => unused.get(identity(view))?.shift() ?? create(view));
  for (const node of [...unused.values()].flat()) {
    node.remove();
  }

  let next = parent.firstChild;
  for (const [index, node] of nodes.entries()) {
    update(node, views[index]);
    if (node === next) {
      next = node.nextSibling;
    } else {
      parent.insertBefore(node, next);
    }
  }
}

/**
 * @param {View | string} view
 * @returns {ChildNode}
 */
function create(view) {
  if (typeof view === "string") {
    return document.createTextNode("");
  }
  const isSvg = SVG_TAGS.has(view.tag);
  return isSvg ? document.createElementNS("http://www.w3.org/2000/svg", view.tag) : document.createElement(view.tag);
}

/**
 * @param {ChildNode} node
 * @param {View | string} view
 * @returns {void}
 */
function update(node, view) {
  if (node instanceof Text && typeof view === "string" && node.data !== view) {
    node.data = view;
  }
  if (node instanceof Element && typeof view === "object") {
    const before = drawnFrom.get(node)?.attributes ?? {};
    for (const name of Object.keys({ ...before, ...view.attributes })) {
      if (before[name] !== view.attributes[name]) {
        setAttribute(node, name, view.attributes[name]);
      }
    }
    drawnFrom.set(node, view);
    updateChildren(node, view.children);
  }
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {unknown} value
 * @returns {void}
 */
function setAttribute(element, name, value) {
  if (name === "key") {
    return;
  }
  if (name.startsWith("on") || name === "value") {
    // Setting a field to the text that it has would move its caret.
    if (Reflect.get(element, name) !== value) {
      Reflect.set(element, name, value ?? null);
    }
  } else if (name === "style" && (element instanceof HTMLElement || element instanceof SVGElement)) {
    // The content policy forbids the attribute, and allows this.
    for (const [property, text] of Object.entries(value ?? {})) {
      element.style.setProperty(property, text);
    }
  } else if (value === null || value === undefined) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, visible(String(value)));
  }
}
