// A changed row can touch a million documents. Its look-ups are run a page at a time, in turn with newer changes.
import type { Lookup } from "../../../connectors/jdbc/rules/rules.ts";
import { KEYS_PER_STATEMENT } from "../../../connectors/jdbc/sql.ts";

/** A route through several tables takes a statement for each before it gives a key. */
const STATEMENTS_PER_PAGE = 16;

interface FanOut<Progress> {
  /** A stack. */
  lookups: Lookup[];
  /** How far the log had been delivered before its row. The checkpoint stays there until it ends. */
  since: Progress;
  lastTurn: number;
}

async function nextPage(lookups: Lookup[]): Promise<string[][]> {
  let keys: string[][] = [];
  for (let statements = 0; statements < STATEMENTS_PER_PAGE && keys.length < KEYS_PER_STATEMENT; statements++) {
    const found = await lookups.pop()?.();
    if (!found) break;
    keys = keys.concat(found.keys);
    lookups.push(...found.lookups);
  }
  return keys;
}

export class FanOuts<Progress> {
  /** The oldest comes first. */
  #all: FanOut<Progress>[] = [];
  #turn = 0;

  get size(): number {
    return this.#all.length;
  }

  get oldest(): Progress | undefined {
    return this.#all[0]?.since;
  }

  /** Gives the first page of each look-up, and keeps the rest. */
  async begin(lookups: Lookup[], since: Progress): Promise<string[][]> {
    let keys: string[][] = [];
    for (const lookup of lookups) {
      const fanOut = { lookups: [lookup], since, lastTurn: ++this.#turn };
      keys = keys.concat(await nextPage(fanOut.lookups));
      if (fanOut.lookups.length > 0) this.#all.push(fanOut);
    }
    return keys;
  }

  /** A page of the one that has waited longest. */
  async next(): Promise<string[][]> {
    const fanOut = this.#all.reduce((first, other) => (other.lastTurn < first.lastTurn ? other : first));
    fanOut.lastTurn = ++this.#turn;
    const keys = await nextPage(fanOut.lookups);
    if (fanOut.lookups.length === 0) this.#all = this.#all.filter((other) => other !== fanOut);
    return keys;
  }

  clear(): void {
    this.#all = [];
  }
}
