// Reading a module's syntax tree.

import { readFileSync } from "node:fs";
import { parse } from "acorn";

/** @typedef {import("acorn").Node & Record<string, any>} Node With its `parent`. */

/** @type {(path: string) => Node[]} Every node of the module, parents first. */
export function nodesOf(path) {
  const options = { ecmaVersion: "latest", sourceType: "module", locations: true };
  return below(parse(readFileSync(path, "utf8"), options));
}

/** @type {(node: Node, parent?: Node) => Node[]} */
function below(node, parent) {
  const children = Object.values(node)
    .flat()
    .filter((child) => child?.type);
  Object.defineProperty(node, "parent", { value: parent, configurable: true });
  return [node, ...children.flatMap((child) => below(child, node))];
}

/** @type {(node: Node) => Node[]} */
export function ancestorsOf({ parent }) {
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}

/** @type {(node?: Node) => string | undefined} Of a variable, a key, or a member such as `a.name`. */
export function nameOf(node) {
  if (node?.type === "MemberExpression") return node.computed ? undefined : node.property.name;
  return node?.name ?? node?.value;
}

/** @type {(object: Node) => Map<string, Node>} */
export function fieldsOf({ properties = [] }) {
  return new Map(properties.map(({ key, value }) => [nameOf(key), value]));
}
