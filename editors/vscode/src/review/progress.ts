// Numbers the decisions of a review. Those that are made keep their places, so the total holds.

export class Progress {
  /** The keys of pending and decided ones, in order, each with its number. */
  private numbers = new Map<string, number>();
  private pending = new Set<string>();
  private readonly chosen = new Set<string>();

  get total(): number {
    return this.numbers.size;
  }

  /** Such as "3 of 15". */
  label(key: string): string {
    return `${this.numbers.get(key) ?? 0} of ${this.total}`;
  }

  /** The user is deciding it. One that leaves without this was taken back, and no longer counts. */
  choose(key: string): void {
    this.chosen.add(key);
  }

  /** Takes the keys of all that are pending, in order. */
  update(keys: string[]): void {
    if (keys.length === 0) this.chosen.clear();
    const pending = new Set(keys);
    // A hunk that the agent rewrites comes back under a new key.
    const isRewrite = keys.some((key) => !this.numbers.has(key));
    const decided: string[] = [];
    const decidedAfter = new Map<string, string[]>();
    let run = decided;
    for (const key of this.numbers.keys()) {
      if (pending.has(key)) decidedAfter.set(key, (run = []));
      else if (this.chosen.has(key) && !(isRewrite && this.pending.has(key))) run.push(key);
    }
    const order = [...decided, ...keys.flatMap((key) => [key, ...(decidedAfter.get(key) ?? [])])];
    this.numbers = new Map(order.map((key, index) => [key, index + 1]));
    this.pending = pending;
  }
}
