import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

/** The panel's HTML. Its policy lets it load nothing but its own script, style and font. */
export function page(webview: vscode.Webview, assets: vscode.Uri): string {
  const asset = (name: string) =>
    webview.asWebviewUri(vscode.Uri.joinPath(assets, name)).toString();
  const nonce = randomUUID();
  const policy = [
    "default-src 'none'",
    "base-uri 'none'",
    "form-action 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    // The images that the user attaches.
    "img-src data:",
  ].join("; ");
  return `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>pairls</title>
    <link rel="stylesheet" href="${asset("style.css")}">
  </head>
  <body hidden><script nonce="${nonce}" src="${asset("webview.js")}"></script></body>
</html>`;
}
