// Making elements. A string only ever becomes a text node, so nobody's words can become markup.

import { common } from "./words/common.js";

/** `el("p.note", {hidden: true, onclick}, "text", child)`. A false or absent child is skipped. */
export function el(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "class") node.classList.add(...value.filter(Boolean));
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(parts));
  return node;
}

/** Replaces what a node holds. The keyboard stays on the control with the same `data-key`. */
export function refill(node, ...children) {
  const focused = document.activeElement;
  const key = node.contains(focused) && focused.getAttribute("data-key");
  node.replaceChildren(...present(children));
  const controls = key ? [...node.querySelectorAll("[data-key]")] : [];
  controls.find((control) => control.dataset.key === key)?.focus({ preventScroll: true });
}

/** Opens a modal dialog, which is removed when it closes. */
export function dialog(title, ...children) {
  const close = el("button.quiet", { onclick: () => box.close() }, common.close());
  const box = el(
    "dialog",
    { "aria-label": title, onclose: () => box.remove() },
    el("div.heading", el("h2", title), close),
    ...children,
  );
  document.body.append(box);
  box.showModal();
  return box;
}

export function grid(headings, body) {
  return el(
    "table",
    el(
      "thead",
      el(
        "tr",
        headings.map((text) => el("th", text)),
      ),
    ),
    body,
  );
}

function present(children) {
  return children.flat(Infinity).filter(Boolean);
}
