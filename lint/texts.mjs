// Finds text that the page would lack in some language: node lint/texts.mjs [PAGE'S FOLDER]

import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { shownText } from "./literals.mjs";
import { ancestorsOf, fieldsOf, nameOf, nodesOf } from "./syntax.mjs";

/** @import { Node } from "./syntax.mjs" */
/** @typedef {{file: string, node: Node, placeholders: string[], isUsed?: boolean}} Phrase */

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const page = process.argv[2] ?? join(ROOT, "service/sette_service/web/static");
const files = ["", "words"].flatMap((folder) =>
  readdirSync(join(page, folder))
    .filter((name) => name.endsWith(".js"))
    .map((name) => join(folder, name)),
);
const modules = new Map(files.map((file) => [file, nodesOf(join(page, file))]));
const listed = modules.get("language.js").find(({ id }) => id?.name === "LANGUAGES").init;
const languages = [...fieldsOf(listed).keys()];

/** @type {(file: string, node: Node, fault: string) => void} */
function report(file, node, fault) {
  console.log(`${file}:${node.loc.start.line}: ${fault}`);
  process.exitCode = 1;
}

/** @type {(node?: Node) => unknown[]} The one text of a phrase, or its singular and plural. */
function formsOf(node) {
  if (node?.type !== "ObjectExpression") return [node?.value];
  return ["one", "other"].map((form) => fieldsOf(node).get(form)?.value);
}

/** @type {(forms: unknown[]) => string[]} */
function placeholdersOf(forms) {
  return [...new Set(forms.join().match(/(?<=\{)\w+(?=\})/g))].sort();
}

/** @type {(file: string, key: string, node: Node) => Phrase} */
function readPhrase(file, key, node) {
  const placeholders = placeholdersOf(formsOf(fieldsOf(node).get("en")));
  for (const language of languages) {
    const forms = formsOf(fieldsOf(node).get(language));
    if (!forms.every((form) => typeof form === "string" && form.trim())) {
      report(file, node, `${key} lacks ${language}`);
    } else if (String(placeholdersOf(forms)) !== String(placeholders)) {
      report(file, node, `${key} has other placeholders in ${language}`);
    }
  }
  return { file, node, placeholders };
}

/** @type {Map<string, Map<string, Phrase>>} By file and exported name. */
const catalogues = new Map();
for (const [file, nodes] of modules) {
  for (const { id, init } of nodes.filter((node) => nameOf(node.init?.callee) === "catalogue")) {
    const phrases = [...fieldsOf(init.arguments[0])];
    const read = phrases.map(([key, node]) => [key, readPhrase(file, key, node)]);
    catalogues.set(`${file} ${id.name}`, new Map(read));
  }
}

const code = [...modules].filter(([file]) => dirname(file) !== "words");
const api = ["client/js/messages.d.ts", "proto/sette/v1/reason.proto"]
  .map((path) => readFileSync(join(ROOT, path), "utf8").replace(/^\s*(\/\/|\/?\*).*/gm, ""))
  .flatMap((text) => text.match(/\w+/g));
const strings = code.flatMap(([, nodes]) =>
  nodes.map((node) => node.key?.name ?? node.value?.cooked ?? node.value),
);
// An enum's value also counts without its prefix, and the last are the letters of the cards.
const named = new Set([
  ...strings,
  ...api.flatMap((name) => name.split("_").map((_, i, parts) => parts.slice(i).join("_"))),
  ..."AJQKdhsc",
]);

/** @param {string} key A key that is worked out must be a name in the code or the API, or two. */
function canBeLookedUp(key) {
  const halves = [...key].map((_, i) => [key.slice(0, i), key.slice(i).replace(/^_/, "")]);
  return named.has(key) || halves.some((two) => two.every((h) => h.length > 1 && named.has(h)));
}

/** @type {(file: string, use: Node, phrases: Map<string, Phrase>) => void} */
function checkUse(file, use, phrases) {
  const key = use.type === "MemberExpression" && nameOf(use);
  if (!key) {
    for (const [each, phrase] of phrases) phrase.isUsed ||= canBeLookedUp(each);
    return;
  }
  const phrase = phrases.get(key);
  if (!phrase) return report(file, use, `${key} is in no catalogue`);
  phrase.isUsed = true;
  if (use.parent.callee !== use) return;
  if (!ancestorsOf(use).some(({ type }) => /Function|PropertyDefinition/.test(type))) {
    report(file, use, `${key} is said before the language is chosen`);
  }
  const [values = { properties: [] }] = use.parent.arguments;
  if (!values.properties?.every(({ type }) => type === "Property")) return;
  for (const name of phrase.placeholders) {
    if (!fieldsOf(values).has(name)) report(file, use, `${key} is given no {${name}}`);
  }
}

for (const [file, nodes] of code) {
  const imported = new Map(
    nodes
      .filter(({ type }) => type === "ImportSpecifier")
      .map(({ local, imported, parent }) => [
        local.name,
        catalogues.get(`${join(parent.source.value)} ${imported.name}`),
      ]),
  );
  for (const node of nodes) {
    const phrases = imported.get(node.object?.name);
    if (phrases) checkUse(file, node, phrases);
    // Each language's name for itself is the same in all of them.
    const text = !ancestorsOf(node).includes(listed) && shownText(node);
    if (text) report(file, node, `"${text}" is from no catalogue`);
  }
}
for (const [key, { file, node, isUsed }] of [...catalogues.values()].flatMap((each) => [...each])) {
  if (!isUsed) report(file, node, `${key} is never used`);
}
