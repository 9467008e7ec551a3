// Every element is made here, and text is only ever appended as text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

// Drops what a false condition has left in a list of children.
const present = children => children.flat(Infinity).filter(child => child || child === 0);
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const button = (text, onclick, attributes = {}) => html("button", { type: "button", onclick, ...attributes }, text);
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// Rebuilds a part of the page only if what it shows has changed, and keeps the keyboard's place in it.
function refill(element, shown, build) {
  const key = JSON.stringify(shown);
  if (element.shownKey === key) return;
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.shownKey = key;
  element.replaceChildren(...present([build()]));
  if (!focused) return;
  const controls = [...element.querySelectorAll("[data-key]:enabled")];
  (controls.find(control => control.dataset.key === focused) ?? element.closest("[tabindex]"))?.focus({ preventScroll: true });
}
