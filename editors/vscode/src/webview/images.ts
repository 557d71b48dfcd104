// Images that are pasted or dropped. The extension holds them, as they must outlive this page.

import { h, icon, iconButton, type Child } from "./dom";
import { post } from "./host";

const TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_BYTES = 5 * 2 ** 20;

export function takeImages(input: HTMLElement): void {
  input.addEventListener("paste", (event) => {
    // Office programs put a picture of copied text beside the text.
    if (!event.clipboardData?.getData("text/plain")) take(event, event.clipboardData);
  });
  document.body.addEventListener("drop", (event) => take(event, event.dataTransfer));
  for (const type of ["dragenter", "dragover"] as const) {
    document.body.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      // VS Code would take the drag for its editors.
      event.stopPropagation();
    });
  }
}

export function chips(images: { id: number; name: string }[]): Child[] {
  return images.map(({ id, name }) =>
    h(
      "span",
      { class: "chip" },
      icon("file-media"),
      h("span", { class: "line" }, name),
      iconButton("close", `Remove ${name}`, () => post({ type: "detach", id })),
    ),
  );
}

function take(event: Event, transfer: DataTransfer | null): void {
  for (const file of transfer?.files ?? []) {
    event.preventDefault();
    const refuse = (why: string) => post({ type: "error", message: `${file.name} ${why}.` });
    if (!TYPES.includes(file.type)) refuse("is not a PNG, JPEG, GIF or WebP image");
    else if (file.size > MAX_BYTES) refuse("is larger than 5 MiB");
    else {
      const reader = new FileReader();
      reader.onerror = () => refuse("could not be read");
      reader.onload = () => {
        const url = reader.result as string;
        post({ type: "attach", name: file.name, data: url.slice(url.indexOf(",") + 1) });
      };
      reader.readAsDataURL(file);
    }
  }
}
