// Writes package.json into the given folder, with a private twin of each language in
// src/review/languages.json. A diff takes its settings from its language, so the twins make the
// review's diffs inline and leave the user's other diffs alone.
import fs from "node:fs";
import path from "node:path";

const DIFF_SETTINGS = {
  "diffEditor.codeLens": true,
  "diffEditor.experimental.showMoves": false,
  "diffEditor.hideUnchangedRegions.enabled": true,
  "diffEditor.ignoreTrimWhitespace": false,
  "diffEditor.renderGutterMenu": false,
  "diffEditor.renderMarginRevertIcon": false,
  "diffEditor.renderSideBySide": false,
  "diffEditor.wordWrap": "on",
  "editor.codeLens": true,
  "editor.occurrencesHighlight": "off",
};

const read = (file) => JSON.parse(fs.readFileSync(file, "utf8"));
const write = (file, value) =>
  fs.writeFileSync(path.join(process.argv[2], file), JSON.stringify(value, null, 2));

const manifest = read("package.json");
const twins = { languages: [], grammars: [], configurationDefaults: {} };
fs.mkdirSync(path.join(process.argv[2], "grammars"));
for (const [name, scope] of Object.entries(read("src/review/languages.json"))) {
  const id = `pairls-${name}`;
  // With no alias, it stays out of the language picker.
  twins.languages.push({ id, aliases: [] });
  twins.configurationDefaults[`[${id}]`] = DIFF_SETTINGS;
  if (!scope) continue;
  // Themes match a scope by its start, so the twin gets the same colours.
  const scopeName = `${scope}.${id}`;
  const file = `./grammars/${name}.json`;
  twins.grammars.push({ language: id, scopeName, path: file });
  write(file, { scopeName, patterns: [{ include: scope }] });
}
write("package.json", { ...manifest, contributes: { ...manifest.contributes, ...twins } });
