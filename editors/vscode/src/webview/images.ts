// Images: taking those that are pasted or dropped, and showing them. The extension holds their
// bytes, which must outlive this page.

import { imageFault } from "../imageRules";
import { h, icon, iconButton, type Child } from "./dom";
import { post } from "./host";

/** Shows an image once the extension has sent its bytes. */
export function picture(id: string, description: string): HTMLElement {
  post({ type: "image", id });
  return h("span", { class: "picture", "data-image": id }, icon("file-media", description));
}

export function showImage(id: string, url: string | undefined): void {
  if (!url) return;
  for (const frame of document.querySelectorAll(`[data-image="${CSS.escape(id)}"]`)) {
    const placeholder = frame.querySelector(".codicon");
    placeholder?.replaceWith(h("img", { src: url, alt: placeholder.ariaLabel ?? "" }));
  }
}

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

export function chips(images: { id: string; name: string }[]): Child[] {
  return images.map(({ id, name }) =>
    h(
      "span",
      { class: "chip" },
      picture(id, "Image"),
      h("span", { class: "line" }, name),
      iconButton("close", `Remove ${name}`, () => post({ type: "detach", id })),
    ),
  );
}

function take(event: Event, transfer: DataTransfer | null): void {
  for (const file of transfer?.files ?? []) {
    event.preventDefault();
    const message = imageFault(file);
    if (message) {
      post({ type: "error", message });
      continue;
    }
    const reader = new FileReader();
    reader.onerror = () => post({ type: "error", message: `${file.name} could not be read.` });
    reader.onload = () => post({ type: "attach", name: file.name, url: reader.result as string });
    reader.readAsDataURL(file);
  }
}
