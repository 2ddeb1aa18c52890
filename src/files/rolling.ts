// What the stores' writers of rolling files share: how a file is named, filled and timed.
import { posix } from "node:path";
import { gzipSync } from "node:zlib";
import { at } from "../core/collections.ts";
import { digest, randomId } from "../core/digest.ts";
import { timestamp } from "../core/time.ts";
import { amountOf } from "../core/units.ts";
import type { OutputWriter } from "../engine/output-writer.ts";
import type { Change, Rejection } from "../engine/ports.ts";
import { delimitedWriter } from "../formats/writing/delimited.ts";

const OVERDUE_MS = 60_000;

export interface RollingSpec {
  path: string;
  format: { delimited?: Parameters<typeof delimitedWriter>[0] };
  compression: "none" | "gzip";
  rollSize: string;
  rollInterval: string;
}

export interface OpenFile {
  name: string;
  length: number;
  startedAt: number;
}

/** Each batch is stored in a hidden folder before it is acknowledged, in a way that lets any writer publish its file. */
export abstract class RollingWriter implements OutputWriter {
  readonly chunkSize = Infinity;
  protected readonly folder: string;
  protected readonly staging: string;
  protected readonly header: string;
  protected open?: OpenFile;
  readonly #store: Disposable;
  readonly #spec: RollingSpec;
  readonly #prefix: string;
  /** Undefined until this writer has published whatever it, or a predecessor, may have left. */
  #recoveredAt?: number;

  /** It disposes of `store`. */
  constructor(store: Disposable, spec: RollingSpec, identity: string) {
    this.#store = store;
    this.#spec = spec;
    this.#prefix = posix.basename(identity).slice(0, 100);
    this.folder = spec.path;
    this.staging = posix.join(spec.path, `_tributary-${digest(identity)}`);
    this.header = spec.format.delimited ? delimitedWriter(spec.format.delimited).header : "";
  }

  /** Adds to the open file, or to a new one, and sets `open`. It resolves once the lines are durable. */
  protected abstract write(lines: string): Promise<void>;
  protected abstract publish(file: OpenFile): Promise<void>;
  /**
   * Publishes the files that other writers left, which are those that nobody has written for `idleMs`. If such a writer is
   * still alive, its file merely rolls early.
   */
  protected abstract recover(idleMs: number): Promise<void>;

  async send(changes: Change[]): Promise<Rejection[]> {
    const rollSize = amountOf(this.#spec.rollSize);
    await this.#guarded(async () => {
      await this.#recoverAbandoned();
      for (let next = 0; next < changes.length;) {
        const room = rollSize - (this.open?.length ?? 0);
        let lines = "";
        while (lines.length < room && next < changes.length) lines += at(changes, next++).source?.toString() ?? "";
        await this.write(lines);
        if ((this.open?.length ?? 0) >= rollSize) await this.#roll();
      }
    });
    return [];
  }

  afterBatch(closing: boolean): Promise<void> {
    return this.#guarded(async () => {
      const age = Date.now() - (this.open?.startedAt ?? Infinity);
      if (closing || age >= amountOf(this.#spec.rollInterval)) await this.#roll();
      await this.#recoverAbandoned();
    });
  }

  protected newFile(): OpenFile {
    const { format, compression } = this.#spec;
    const startedAt = Date.now();
    const extension = (format.delimited ? "txt" : "json") + (compression === "gzip" ? ".gz" : "");
    const name = `${this.#prefix}-${timestamp(startedAt).replace(/[-:]/g, "")}-${randomId()}.${extension}`;
    return { name, length: 0, startedAt };
  }

  /** Gzip members that follow one another are one gzip file. */
  protected encoded(text: string): Buffer {
    return this.#spec.compression === "gzip" ? gzipSync(text) : Buffer.from(text);
  }

  /** After a fault the open file may have a torn end, so it is recovered like one that another writer left. */
  async #guarded(step: () => Promise<void>): Promise<void> {
    try {
      await step();
    } catch (error) {
      this.open = this.#recoveredAt = undefined;
      throw error;
    }
  }

  async #roll(): Promise<void> {
    if (this.open) await this.publish(this.open);
    this.open = undefined;
  }

  async #recoverAbandoned(): Promise<void> {
    const [before, now] = [this.#recoveredAt, Date.now()];
    if (before !== undefined && now - before < OVERDUE_MS) return;
    await this.recover(before === undefined ? -Infinity : amountOf(this.#spec.rollInterval) + OVERDUE_MS);
    this.#recoveredAt = now;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#roll().finally(() => this.#store[Symbol.dispose]());
  }
}
