// The images that the server takes.

export const IMAGE_TYPES: Record<string, string> = {
  png: "image/png",
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  gif: "image/gif",
  webp: "image/webp",
};

const MAX_BYTES = 5 * 2 ** 20;

/** Why a file cannot be attached, if it cannot. */
export function imageFault({ name, type, size }: { name: string; type: string; size: number }) {
  if (!Object.values(IMAGE_TYPES).includes(type)) {
    return `${name} is not a PNG, JPEG, GIF or WebP image.`;
  }
  return size > MAX_BYTES ? `${name} is larger than 5 MiB.` : undefined;
}
