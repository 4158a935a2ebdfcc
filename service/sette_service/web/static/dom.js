// Making elements. A string only ever becomes a text node, so nobody's words can become markup.

import { common } from "./words/common.js";

/**
 * `el("p.note", {hidden: true, onclick}, "text", child)`. A false or absent child is skipped.
 * @type {(selector: string, ...parts: any[]) => any}
 */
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

/**
 * Replaces what a node holds. The keyboard stays on the control with the same `data-key`.
 * @type {(node: Element, ...children: unknown[]) => void}
 */
export function refill(node, ...children) {
  const focused = document.activeElement;
  const key = node.contains(focused) && focused.getAttribute("data-key");
  node.replaceChildren(...present(children));
  const controls = key ? [...node.querySelectorAll("[data-key]")] : [];
  const same = controls.find((control) => control.getAttribute("data-key") === key);
  if (same instanceof HTMLElement) same.focus({ preventScroll: true });
}

/**
 * Opens a modal dialog, which is removed when it closes.
 * @type {(title: string, ...children: unknown[]) => HTMLDialogElement}
 */
export function dialog(title, ...children) {
  const close = el("button.quiet", { onclick: () => box.close() }, common.close());
  const box = el(
    "dialog",
    { "aria-label": title, onclose: () => box.remove() },
    el("div.heading", el("h2", title), close),
    ...children,
  );
  document.body.append(deliberate(box));
  box.showModal();
  return box;
}

/**
 * Asks before something that cannot be undone. The keyboard starts on the way out.
 * @param {string} title
 * @param {string | unknown[]} words A sentence, or a list of sentences and elements.
 * @param {string} agree The label of the button that goes ahead.
 * @param {AbortSignal} [signal] Withdraws the question, which then counts as refused.
 * @returns {Promise<boolean>}
 */
export function confirm(title, words, agree, signal) {
  if (signal?.aborted) return Promise.resolve(false);
  const onclick = () => box.close("agreed");
  const cancel = el("button", { onclick: () => box.close() }, common.cancel());
  const box = dialog(
    title,
    present([words]).map((each) => (typeof each === "string" ? el("p", each) : each)),
    el("div.ways-out", cancel, el("button.primary", { onclick }, agree)),
  );
  box.classList.add("question");
  cancel.focus();
  signal?.addEventListener("abort", () => box.close());
  return new Promise((answer) => {
    box.addEventListener("close", () => answer(box.returnValue === "agreed"));
  });
}

/**
 * A sentence with an element in it: `around((table) => words.seated({ table }), link)`.
 * @type {(phrase: (mark: string) => string, node: Node) => (string | Node)[]}
 */
export function around(phrase, node) {
  const [before, after] = phrase("\0").split("\0");
  return [before, node, after];
}

/**
 * A labelled menu, whose `control` has the chosen value.
 * @template Value
 * @param {string} label
 * @param {Value[]} values
 * @param {(value: Value) => string} nameOf
 * @returns {HTMLLabelElement & {control: HTMLSelectElement}}
 */
export function picker(label, values, nameOf) {
  const options = values.map((value) => el("option", { value }, nameOf(value)));
  return el("label", label, el("select", { "aria-label": label }, options));
}

/** @type {(headings: string[], body: HTMLElement) => HTMLElement} */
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

/** @type {(children: any[]) => any[]} */
function present(children) {
  return children.flat(Infinity).filter(Boolean);
}

/**
 * Ignores the second half of a double click, and a held Enter. Either was aimed at something else.
 * @template {HTMLElement} Area
 * @param {Area} area
 */
export function deliberate(area) {
  /** @param {Event} event */
  const ignore = (event) => {
    event.preventDefault();
    event.stopPropagation();
  };
  /** @param {MouseEvent & {target: Element}} event */
  const click = (event) => event.detail > 1 && !event.target.closest(".stepper, .past-replay") && ignore(event);
  area.addEventListener("click", click, true);
  area.addEventListener("keydown", (e) => e.repeat && e.key === "Enter" && ignore(e));
  return area;
}
