import type { ChangedFile, PanelState } from "./messages";
import type { Hunk } from "./review/hunks";

/**
 * Sums up the files in which a conversation has hunks. A file's buttons take all that is marked in
 * it, so its counts do too. "Accept all" takes only the conversation's own, which `size` counts.
 */
export function changedFiles(
  all: Hunk[],
  conversation: string | undefined,
): Pick<PanelState, "files" | "size"> {
  const files = new Map<string, ChangedFile>();
  const size = { added: 0, removed: 0 };
  for (const hunk of all.filter((it) => it.conversation === conversation)) {
    const { uri, path, kind, generated = false } = hunk;
    const blank = { added: 0, removed: 0, conflicts: 0, isShared: false };
    files.set(uri, { uri, path, kind, generated, ...blank });
    size.added += hunk.added;
    size.removed += hunk.removed;
  }
  for (const hunk of all) {
    const file = files.get(hunk.uri);
    if (!file) continue;
    if (hunk.kind !== "edit") file.kind = hunk.kind;
    file.newPath ??= hunk.newPath;
    file.added += hunk.added;
    file.removed += hunk.removed;
    file.conflicts += Number(hunk.conflict);
    file.isShared ||= hunk.conversation !== conversation;
  }
  return { files: [...files.values()], size };
}
