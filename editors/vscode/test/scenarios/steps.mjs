import { calls, text } from "../model.mjs";

export const edit = (file_path, old_string, new_string) => [
  "edit_file",
  { file_path, old_string, new_string },
];

export async function finish({ code, model }, words = "That is all.") {
  await model.reply(text(words));
  await code.sees(".reply", words.slice(0, 12));
  await code.sees(".outcome", "Done");
}

/** A whole run that makes these calls. */
export async function propose(world, ...list) {
  await world.code.send("Change it");
  await world.model.reply(calls(...list));
  await finish(world);
}
