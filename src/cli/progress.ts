import type * as Bars from "cli-progress";
import type { Outcome } from "../api/conditions.ts";
import { requirePackage } from "../core/lazy.ts";
import { formatBytes } from "../core/units.ts";
import type { EsToHdfsSyncStatus } from "../kinds/export/schema.ts";
import type { HdfsToEsSyncStatus } from "../kinds/file-sync/schema.ts";
import type { JdbcSyncStatus } from "../kinds/jdbc-sync/schema.ts";
import { type AnyResource, labelOf } from "./manifests.ts";

/** Shows each change of condition on standard error and, on a terminal, a bar for each running sync. */
export class Progress implements Disposable {
  readonly #bars = new Map<string, Bars.SingleBar>();
  readonly #shown = new Map<string, string>();
  #display?: Bars.MultiBar;

  show(resource: AnyResource, { reason, message, events = [] }: Outcome): void {
    const label = labelOf(resource);
    const { progress, counters } = (resource.status ?? {}) as HdfsToEsSyncStatus | JdbcSyncStatus | EsToHdfsSyncStatus;
    if (process.stderr.isTTY && progress && (["Running", "Loading"].includes(reason) || this.#bars.has(label))) {
      const pace =
        "bytesDone" in progress
          ? `, ${formatBytes(progress.bytesDone)} of ${formatBytes(progress.bytesTotal)}, ${progress.recordsPerSecond}/s`
          : "";
      const read = "hitsDone" in progress ? `${progress.hitsDone} of ${progress.hitsTotal}` : (counters?.read ?? 0);
      this.#barFor(label).update(progress.percent, { label, detail: `${read} records${pace}` });
    }
    for (const event of events) this.#print(`${label}: ${event.message}`);
    const line = `${label}: ${reason}. ${message}`;
    if (this.#shown.get(label) !== line) this.#print(line);
    this.#shown.set(label, line);
  }

  #barFor(label: string): Bars.SingleBar {
    const { MultiBar, Presets } = requirePackage("cli-progress") as typeof Bars;
    this.#display ??= new MultiBar(
      { format: "{label} {bar} {percentage}% {detail}", barsize: 20 },
      Presets.shades_classic,
    );
    const bar = this.#bars.get(label) ?? this.#display.create(100, 0);
    this.#bars.set(label, bar);
    return bar;
  }

  #print(line: string): void {
    if (!this.#display) return console.error(line);
    this.#display.log(`${line}\n`);
    this.#display.update();
  }

  [Symbol.dispose](): void {
    this.#display?.stop();
  }
}
