// Strings become text nodes, never markup, so a student's answer cannot run or restyle anything.

/** `selector` is a tag with optional classes, such as "div.card". */
export function createElement(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const formatNumber = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });

export const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

export const getQuestionTitle = ({ name, wording }) => wording || name || "The question";

/** Colours `element` from red for the worst label to green for the best. */
export function setLabelHue(element, labels, label) {
  const fraction = Math.max(labels.indexOf(label), 0) / Math.max(labels.length - 1, 1);
  element.style.setProperty("--hue", 25 + 125 * fraction);
  return element;
}
