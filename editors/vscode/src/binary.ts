import { chmod } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import which from "which";
import { machineSetting } from "./settings";

/** The server's absolute path. If there is none, the error says what to do. */
export async function findBinary(extensionPath: string): Promise<string> {
  const setting = machineSetting<string>("path")?.trim();
  if (setting) {
    const found = await lookUp(setting.replace(/^~(?=[/\\])/, () => homedir()));
    if (found) return found;
    throw new Error(`There is no program at ${setting}. Correct or clear the setting pairls.path.`);
  }
  const name = process.platform === "win32" ? "pairls.exe" : "pairls";
  const carried = path.join(extensionPath, "server", name);
  // A .vsix that was packed on Windows has no mode bits.
  if (!(await lookUp(carried))) await chmod(carried, 0o755).catch(() => undefined);
  const found = (await lookUp(carried)) ?? (await lookUp(name));
  if (found) return found;
  throw new Error(
    "The pairls program is not on PATH. Run `cargo install --locked --path .` in its repository, " +
      "or give its place in the setting pairls.path.",
  );
}

async function lookUp(program: string): Promise<string | undefined> {
  const found = await which(program, { nothrow: true });
  // The server starts in the workspace, where a relative path would name the repository's own file.
  return found ? path.resolve(found) : undefined;
}
