import { isUtf8 } from "node:buffer";
import { at } from "../core/collections.ts";
import { digest } from "../core/digest.ts";
import { DEAD_LETTER_INDEX } from "../core/reserved.ts";
import type { Operation } from "../elasticsearch/bulk-body.ts";
import { applyOperations, sendOperations } from "../elasticsearch/bulk.ts";
import type { SearchClient } from "../elasticsearch/client.ts";
import { getDocuments } from "../elasticsearch/documents.ts";
import type { DeadLetter } from "../engine/ports.ts";
import { ensureOwnIndex } from "./own-index.ts";

const FORMAT = 1;
const EXCERPT_BYTES = 4096;
const KEYWORD = { type: "keyword", ignore_above: 8000 };
const PROPERTIES = {
  sync: KEYWORD,
  reason: KEYWORD,
  message: { type: "text" },
  time: { type: "date" },
  position: { properties: { path: KEYWORD, key: KEYWORD, offset: { type: "long" } } },
};

export class DeadLetters {
  readonly #client: SearchClient;
  readonly #identity: string;
  readonly #prefix: string;

  constructor(client: SearchClient, identity: string) {
    this.#client = client;
    this.#identity = identity;
    this.#prefix = digest(identity);
  }

  /** Derived from the record's position, so that a replay overwrites. */
  idOf(recordId: string): string {
    return `${this.#prefix}-${recordId.length > 100 ? digest(recordId) : recordId}`;
  }

  /** The letters that exist, by their records' ids. */
  async find(recordIds: string[]): Promise<Map<string, { raw?: string; version: number }>> {
    const hits = await getDocuments<{ raw?: string }>(
      this.#client,
      recordIds.map((id) => ({ index: DEAD_LETTER_INDEX, id: this.idOf(id) })),
    );
    return new Map(
      hits.flatMap((hit, position) =>
        hit ? [[at(recordIds, position), { raw: hit._source.raw, version: hit._version }]] : [],
      ),
    );
  }

  remove(recordIds: string[]): Promise<void> {
    return applyOperations(
      this.#client,
      recordIds.map((id) => ({ action: "delete", index: DEAD_LETTER_INDEX, id: this.idOf(id) })),
    );
  }

  async store(letters: DeadLetter[]): Promise<void> {
    if (letters.length === 0) return;
    await ensureOwnIndex(this.#client, DEAD_LETTER_INDEX, PROPERTIES);
    const { rejected } = await sendOperations(
      this.#client,
      letters.map((letter) => this.#operation(letter, Infinity)),
    );
    // A record that was too large for the target is too large here too. Its position still finds it in the source.
    const tooLarge = new Set(rejected.map(({ tag }) => tag));
    const excerpts = letters
      .filter((_, tag) => tooLarge.has(tag))
      .map((letter) => this.#operation(letter, EXCERPT_BYTES));
    await applyOperations(this.#client, excerpts);
  }

  #operation({ records, record, version, fault }: DeadLetter, maxBytes: number): Operation {
    const whole = records.raw(record);
    const raw = whole.subarray(0, maxBytes);
    const source = JSON.stringify({
      format: FORMAT,
      sync: this.#identity,
      reason: fault.reason,
      message: fault.message,
      time: new Date(version / 1000).toISOString(),
      position: records.meta(record),
      ...(isUtf8(raw) ? { raw: raw.toString() } : { rawBase64: raw.toString("base64") }),
      truncated: records.truncated === true || raw.length < whole.length,
    });
    return { action: "index", index: DEAD_LETTER_INDEX, id: this.idOf(records.id(record)), version, source };
  }
}
