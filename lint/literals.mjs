// Tells a string that a player would read from one that is only a name in the code.

import { ancestorsOf, nameOf } from "./syntax.mjs";

/** @import { Node } from "./syntax.mjs" */

const SHOWN_ATTRIBUTES = /^(aria-(label|description|valuetext)|title|placeholder|alt)$/;
const SHOWN_PROPERTIES = /^(textContent|innerText|title|placeholder|alt|ariaLabel)$/;
/** The calls that show their arguments, each with the place of the first that it shows. */
const SHOWN_FROM = new Map(
  Object.entries({ el: 1, refill: 1, dialog: 0, confirm: 0, announce: 0, replaceChildren: 0 }),
);
const TAKES_CODE = /^(querySelector(All)?|closest|matches|matchMedia|call|decode\w*)$|Error$/;
const PASSES_ON = /^(Conditional|Logical|Array)Expression$|^TemplateLiteral$/;
// Two words, or one with a capital or a sentence's end.
const PROSE = /\p{L}{2}[,.:]? \p{L}|\p{L} \p{L}{2}|^\s*\p{Lu}\p{Ll}+([\s.…:!?]|$)|\p{L}{2}[.…!?]$/u;
// Keys of the keyboard, cards, a call, and lists of reasons.
const NAMES = /^(Enter|Escape|Home|End|Tab|[AJQK][dhsc]|Sit|[A-Z ]+_[A-Z_ ]+)$/;

/** @type {(node: Node) => string | undefined} Its words, if it is a string that is shown. */
export function shownText(node) {
  const text = node.type === "TemplateElement" ? node.value.cooked : node.value;
  if (typeof text !== "string" || !/\p{L}{2}/u.test(text)) return undefined;
  const isProse = PROSE.test(text) && !NAMES.test(text) && !isCode(node);
  return isProse || isShown(node) ? text : undefined;
}

/** @type {(node: Node) => boolean} */
function isCode(node) {
  if (ancestorsOf(node).some((each) => each.parent?.property === each)) return true;
  const call = ancestorsOf(node).find(({ type }) => !PASSES_ON.test(type));
  return (
    TAKES_CODE.test(nameOf(call.callee) ?? "") || ["===", "!=="].includes(node.parent.operator)
  );
}

/** @type {(node: Node) => boolean} Whether its value goes straight into the page. */
function isShown(node) {
  const { parent } = node;
  if (PASSES_ON.test(parent.type) || parent.operator === "+") {
    return parent.test !== node && isShown(parent);
  }
  if (parent.type === "Property")
    return SHOWN_ATTRIBUTES.test(nameOf(parent.key)) && parent.value === node;
  if (parent.type === "AssignmentExpression") return SHOWN_PROPERTIES.test(nameOf(parent.left));
  if (parent.type !== "CallExpression") return false;
  const [name, place] = [nameOf(parent.callee), parent.arguments.indexOf(node)];
  if (name === "setAttribute")
    return place === 1 && SHOWN_ATTRIBUTES.test(parent.arguments[0].value);
  return place >= SHOWN_FROM.get(name);
}
