// h makes an element. A text becomes a text node, and so is never markup. An attribute or a child that is absent or false is left out.
const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function fill(element, attributes, children) {
  const given = value => value != null && value !== false;
  for (const [name, value] of Object.entries(attributes)) if (given(value)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter(given).map(child => child instanceof Node ? child : printable(String(child))));
  return element;
}

// printable spells out what is invisible, or would reverse the text around it.
const printable = text => text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, sign => `\\u${sign.codePointAt(0).toString(16).padStart(4, "0")}`);

// draw gives a parent these children, and touches only what differs, so that focus, selection and open menus stay.
function draw(parent, ...children) {
  const focused = document.activeElement;
  mend(parent, h("div", {}, children));
  if (focused !== document.activeElement && focused?.isConnected) focused.focus({preventScroll: true}); // its row has moved
}

function mend(node, model) {
  const keyOf = child => `${child.nodeName} ${child.id} ${child.dataset?.key}`;
  const spare = new Map();
  for (const child of node.childNodes) spare.set(keyOf(child), [...spare.get(keyOf(child)) ?? [], child]);
  const children = [...model.childNodes].map(wanted => {
    const child = spare.get(keyOf(wanted))?.shift();
    if (!child) return wanted;
    if (child instanceof Text) {
      if (child.data !== wanted.data) child.data = wanted.data;
    } else {
      mendElement(child, wanted);
    }
    return child;
  });
  for (const child of [...spare.values()].flat()) child.remove();
  children.forEach((child, i) => child === node.childNodes[i] || node.insertBefore(child, node.childNodes[i] ?? null));
}

function mendElement(element, model) {
  const value = model.value;
  for (const name of element.getAttributeNames()) if (!model.hasAttribute(name)) element.removeAttribute(name);
  for (const {name, value} of model.attributes) if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  mend(element, model);
  if (element.matches("input, select") && element.value !== value) element.value = value;
}

// table takes columns of {title, cell, kind}. The first heads its row.
function table(columns, rows, attributesOf) {
  const cells = row => columns.map(({title, cell, kind}, i) => i ? h("td", {class: kind, "data-title": title}, cell(row)) : h("th", {scope: "row"}, cell(row)));
  return h("div", {class: "scroll"}, h("table", {class: "list"},
    h("thead", {}, h("tr", {}, columns.map(({title, kind}) => h("th", {scope: "col", class: kind}, title)))),
    h("tbody", {}, rows.map(row => h("tr", attributesOf(row), cells(row))))));
}

const tile = (name, value, tone) => h("div", {class: tone}, h("dt", {}, name), h("dd", {}, value));
const fields = pairs => h("dl", {class: "fields"}, pairs.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
const note = (...text) => h("p", {class: "note"}, text);
const small = (...parts) => h("small", {}, parts.filter(Boolean).join(" · "));
const toned = (tone, text) => h("span", {class: tone}, text);
const warning = (...text) => h("p", {class: "warning"}, text);
const badge = (tone, text) => h("span", {class: `badge ${tone ?? ""}`}, text);

// menu sets the part of the place that has its name. It takes options of [value, text].
const menu = (name, title, options, chosen = place.get(name)) => h("label", {}, title, h("select", {id: name},
  options.map(([value, text]) => h("option", {value, "data-key": value, selected: value === chosen}, text))));

const shortList = 100;
const showMore = (shown, all, what) => shown < all && note(`These are the first ${count(shown)} of ${count(all)} ${what}. `, h("button", {"data-do": "more"}, "Show more"));
