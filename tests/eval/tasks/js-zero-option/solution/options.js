function withDefaults(options) {
  return {
    retries: options.retries ?? 3,
    verbose: options.verbose ?? true,
  };
}

module.exports = { withDefaults };
