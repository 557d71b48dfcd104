import type { JsonValue } from "./protocol";

/** Reads a mode's options, such as `n=6 judge=true critic_model=local/big`. */
export function parseOptions(text: string): Record<string, JsonValue> | undefined {
  const words = text.replace(/\s*=\s*/g, "=").match(/(?:"[^"]*"|[^\s,])+/g);
  if (!words) return undefined;
  return Object.fromEntries(
    words.map((word) => {
      const [, name, value] = /^([^=]+)=(.+)$/.exec(word) ?? [];
      if (!name || !value) throw new Error(`Write each option as name=value, such as n=6.`);
      return [name, parseValue(value)];
    }),
  );
}

function parseValue(text: string): JsonValue {
  try {
    return JSON.parse(text) as JsonValue;
  } catch {
    return text;
  }
}
