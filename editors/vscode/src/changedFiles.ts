import type { ChangedFile } from "./messages";
import type { HunkInfo } from "./protocol";

/** Sums up hunks by file, in the server's order, which has generated files last. */
export function changedFiles(hunks: HunkInfo[]): ChangedFile[] {
  const files = new Map<string, ChangedFile>();
  for (const { uri, path, newPath, kind, added, removed, conflict, generated = false } of hunks) {
    const blank = { uri, path, kind, generated, added: 0, removed: 0, conflicts: 0 };
    const file: ChangedFile = files.get(uri) ?? blank;
    if (kind !== "edit") file.kind = kind;
    file.newPath ??= newPath;
    file.added += added;
    file.removed += removed;
    file.conflicts += Number(conflict);
    files.set(uri, file);
  }
  return [...files.values()];
}
