// Describes elements, and brings the document in line with a description. Strings only ever become text nodes.

const PROPERTIES = new Set(["value", "checked"]);

/** `kind` is a tag with its classes, as in "button.primary". Children that are false or null are left out. */
export function h(kind, properties, ...children) {
  const [tag, ...classes] = kind.split(".");
  const own = { ...properties, class: [...classes, properties?.class].flat().filter(Boolean).join(" ") || null };
  return { tag, own, children: flattened(children) };
}

function flattened(children) {
  return children.flat(Infinity).filter((child) => child !== null && child !== undefined && child !== false);
}

/** Keeps the nodes that it can, and with them the focus and the scroll positions. */
export function patch(parent, children) {
  let node = parent.firstChild;
  const wanted = flattened(children);
  const keys = new Set(wanted.map((child) => child.own?.key));
  for (const child of wanted) {
    while (node?.made?.own.key !== undefined && !keys.has(node.made.own.key)) node = removed(node);
    if (!fits(node, child)) {
      node = parent.insertBefore(child.tag ? document.createElement(child.tag) : document.createTextNode(""), node);
      if (child.own?.key === undefined && node.nextSibling && node.nextSibling.made?.own.key === undefined) {
        node.nextSibling.remove();
      }
    }
    if (child.tag) update(node, child);
    else if (node.data !== String(child)) node.data = child;
    node = node.nextSibling;
  }
  while (node) node = removed(node);
}

function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function fits(node, child) {
  if (!child.tag) return node?.nodeType === Node.TEXT_NODE;
  return node?.made?.tag === child.tag && node.made.own.key === child.own.key;
}

function update(node, made) {
  if (node.made === made) return;
  const before = node.made?.own ?? {};
  node.made = made;
  patch(node, made.children);
  for (const name of Object.keys({ ...before, ...made.own })) {
    const value = made.own[name];
    if (name === "key" || (value === before[name] && !(made.tag === "select" && name === "value"))) continue;
    if (name.startsWith("on")) node[name] = value ?? null;
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (PROPERTIES.has(name) && made.tag !== "progress") node[name] = value ?? "";
    else if (value === null || value === undefined || (value === false && !name.startsWith("aria-"))) {
      node.removeAttribute(name);
    } else node.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
  }
}

/** Gives the same description again for the same arguments, which `patch` then passes over. */
export function remembered(describe) {
  let last = null;
  return (...given) => {
    if (!last || given.some((each, at) => each !== last.given[at])) last = { given, made: describe(...given) };
    return last.made;
  };
}
