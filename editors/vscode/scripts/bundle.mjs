// Bundles the extension and its webview into the given folder, with the licences of what they contain.
import { build } from "esbuild";
import fs from "node:fs";
import path from "node:path";

const outdir = process.argv[2];
const common = { outdir, bundle: true, minify: true, metafile: true, logLevel: "warning" };
const results = await Promise.all([
  build({
    ...common,
    entryPoints: ["src/extension.ts"],
    platform: "node",
    target: "node20",
    external: ["vscode"],
  }),
  build({
    ...common,
    entryPoints: { webview: "src/webview/main.ts", style: "src/webview/style/main.css" },
    target: "chrome122",
    loader: { ".ttf": "file" },
  }),
]);

const inputs = results.flatMap((result) => Object.keys(result.metafile.inputs));
const packages = new Set(
  inputs.flatMap((file) => file.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []),
);
const notices = [...packages].sort().flatMap((folder) =>
  fs
    .readdirSync(folder)
    .filter((name) => /^licen[cs]e/i.test(name))
    .map(
      (name) =>
        `# ${folder.split("node_modules/").pop()}\n\n${fs.readFileSync(path.join(folder, name))}`,
    ),
);
fs.writeFileSync(path.join(outdir, "THIRD-PARTY.txt"), notices.join("\n\n"));
