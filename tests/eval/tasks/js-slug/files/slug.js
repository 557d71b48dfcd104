// Lower-cases the title, and turns each run of characters other than a-z and 0-9 into one "-".
// The result neither starts nor ends with "-".
function slug(title) {
  throw new Error("not written");
}

module.exports = { slug };
