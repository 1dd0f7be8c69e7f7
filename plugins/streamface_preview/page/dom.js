// Small helpers. Text only ever enters the page as text nodes, never as markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

const theme = getComputedStyle(document.documentElement);

/** Each type of value has one colour, in the graph, the picture and the options alike. */
export const colourOf = (type) =>
  (type && theme.getPropertyValue(`--${type}`)) || theme.getPropertyValue("--other");

export function tinted(node, type) {
  node.style.setProperty("--kind", colourOf(type));
  return node;
}
