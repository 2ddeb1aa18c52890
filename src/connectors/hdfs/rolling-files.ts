// Each batch is appended to a hidden file, and acknowledged by a rename that puts the new length in the file's name.
// A file that its writer left behind is therefore complete up to that length, and any writer can publish it.
import { posix } from "node:path";
import { randomId } from "../../core/digest.ts";
import { type OpenFile, type RollingSpec, RollingWriter } from "../../files/rolling.ts";
import { renameRefused } from "../../files/staging.ts";
import type { HdfsClient } from "./client.ts";

const STAGED = /^(?<name>.+)\.(?<length>\d+)(?<taken>\.taken)?$/;
const ABANDONED_COPY_MS = 3_600_000;

export class RollingFiles extends RollingWriter {
  readonly #hdfs: HdfsClient;

  constructor(hdfs: HdfsClient, spec: RollingSpec, identity: string) {
    super(hdfs, spec, identity);
    this.#hdfs = hdfs;
  }

  protected async write(lines: string): Promise<void> {
    const bytes = this.encoded(this.open ? lines : this.header + lines);
    const file = this.open ?? this.newFile();
    if (!this.open) await this.#hdfs.create(this.#pathOf(file), bytes);
    const wasAppended = this.open ? await this.#append(file, bytes) : true;
    const grown = { ...file, length: file.length + bytes.length };
    if (wasAppended && (await this.#hdfs.rename(this.#pathOf(file), this.#pathOf(grown)))) {
      this.open = grown;
      return;
    }
    // Another writer has published what the file held before.
    this.open = undefined;
    await this.write(lines);
  }

  async #append(file: OpenFile, bytes: Buffer): Promise<boolean> {
    try {
      await this.#hdfs.append(this.#pathOf(file), bytes);
      return true;
    } catch (error) {
      if (await this.#hdfs.status(this.#pathOf(file))) throw error;
      return false;
    }
  }

  protected async publish(file: OpenFile): Promise<void> {
    await this.#hdfs.rename(this.#pathOf(file), posix.join(this.folder, file.name));
  }

  protected async recover(idleMs: number): Promise<void> {
    const now = Date.now();
    for (const entry of await Array.fromAsync(this.#hdfs.list(this.staging))) {
      const path = posix.join(this.staging, entry.name);
      const idle = now - entry.modified;
      const { name, length, taken } = STAGED.exec(entry.name)?.groups ?? {};
      if (name === undefined) {
        if (idle > ABANDONED_COPY_MS) await this.#hdfs.remove(path);
      } else if (idle > idleMs) {
        if (taken ?? (await this.#hdfs.rename(path, `${path}.taken`))) await this.#publishTaken(name, Number(length));
      }
    }
  }

  async #publishTaken(name: string, length: number): Promise<void> {
    const taken = `${this.#pathOf({ name, length })}.taken`;
    const [copy, published] = [posix.join(this.staging, `${randomId()}.copy`), posix.join(this.folder, name)];
    if (length > 0) {
      await this.#hdfs.create(copy, this.#hdfs.read(taken, 0, length));
      if (!(await this.#hdfs.rename(copy, published))) {
        if (!(await this.#hdfs.status(published))) throw renameRefused(copy, published);
        await this.#hdfs.remove(copy);
      }
    }
    await this.#hdfs.remove(taken);
  }

  #pathOf({ name, length }: { name: string; length: number }): string {
    return posix.join(this.staging, `${name}.${length}`);
  }
}
