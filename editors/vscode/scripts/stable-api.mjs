// Fails if the extension could use an API that its oldest VS Code does not have as stable. The
// tests cannot tell, because code-server allows every proposed API.
import fs from "node:fs";

const STABLE_POINTS = [
  "colors",
  "commands",
  "configuration",
  "keybindings",
  "menus",
  "resourceLabelFormatters",
  "submenus",
  "views",
  "viewsContainers",
  "walkthroughs",
];
const STABLE_MENUS = [
  "commandPalette",
  "editor/context",
  "editor/title",
  "editor/title/context",
  "explorer/context",
  "view/item/context",
  "view/title",
  "webview/context",
];

const read = (file) => fs.readFileSync(file, "utf8");
const minor = (version) => /\d+\.\d+/.exec(version)[0];
const manifest = JSON.parse(read("package.json"));
const { contributes } = manifest;
const faults = [];

// With these types, tsc refuses every API that is proposed or newer.
const oldest = minor(manifest.engines.vscode);
const types = minor(JSON.parse(read("node_modules/@types/vscode/package.json")).version);
if (types !== oldest || manifest.devDependencies["@types/vscode"] !== oldest) {
  faults.push(`@types/vscode must be pinned to ${oldest}, as in engines`);
}
for (const key of ["enabledApiProposals", "enableProposedApi"]) {
  if (key in manifest) faults.push(`package.json has ${key}`);
}
for (const point of Object.keys(contributes)) {
  if (!STABLE_POINTS.includes(point)) faults.push(`contributes.${point} is not listed as stable`);
}
const menus = [...STABLE_MENUS, ...contributes.submenus.map(({ id }) => id)];
for (const menu of Object.keys(contributes.menus)) {
  if (!menus.includes(menu)) faults.push(`the menu ${menu} is not listed as stable`);
}
for (const file of fs.readdirSync("src", { recursive: true })) {
  if (!file.endsWith(".ts")) continue;
  const text = read(`src/${file}`);
  if (/declare module ["']vscode["']/.test(text)) faults.push(`${file} adds to VS Code's types`);
  if (/executeCommand\(\s*["'`]_/.test(text)) faults.push(`${file} runs an internal command`);
}

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
