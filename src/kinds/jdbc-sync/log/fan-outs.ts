// A changed row can touch a million documents. Its look-ups are run a page at a time, in turn with newer changes.
import type { Found, Lookup } from "../../../connectors/jdbc/rules/rules.ts";
import { KEYS_PER_STATEMENT } from "../../../connectors/jdbc/sql.ts";

/** A route through several tables takes a statement for each before it gives a key. */
const STATEMENTS_PER_PAGE = 16;

/** The keys that have been found and not yet given, and a stack of look-ups. */
interface FanOut<Progress> extends Found {
  /** How far the log had been delivered before its row. The checkpoint stays there until it ends. */
  since: Progress;
  lastTurn: number;
}

async function nextPage(rest: Found): Promise<string[][]> {
  for (let statements = 0; statements < STATEMENTS_PER_PAGE && rest.keys.length < KEYS_PER_STATEMENT; statements++) {
    const found = await rest.lookups.pop()?.();
    if (!found) break;
    rest.keys = rest.keys.concat(found.keys);
    rest.lookups.push(...found.lookups);
  }
  return rest.keys.splice(0, KEYS_PER_STATEMENT);
}

const isOver = ({ keys, lookups }: Found): boolean => keys.length === 0 && lookups.length === 0;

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
      const fanOut = { keys: [], lookups: [lookup], since, lastTurn: ++this.#turn };
      keys = keys.concat(await nextPage(fanOut));
      if (!isOver(fanOut)) this.#all.push(fanOut);
    }
    return keys;
  }

  /** A page of the one that has waited longest. */
  async next(): Promise<string[][]> {
    const fanOut = this.#all.reduce((first, other) => (other.lastTurn < first.lastTurn ? other : first));
    fanOut.lastTurn = ++this.#turn;
    const keys = await nextPage(fanOut);
    if (isOver(fanOut)) this.#all = this.#all.filter((other) => other !== fanOut);
    return keys;
  }

  clear(): void {
    this.#all = [];
  }
}
