// How far behind a sync is, from whichever fields its kind's status has.

export interface Lag {
  value: number;
  unit: "records" | "rows" | "seconds" | "bytes";
}

type Amount = "percent" | "bytesTotal" | "bytesDone" | "hitsTotal" | "hitsDone" | "rowsEstimated" | "rowsDone";

export interface LagStatus {
  lag?: number;
  progress?: Partial<Record<Amount, number>>;
  cursors?: { lagSeconds?: number }[];
  log?: { lagSeconds?: number };
}

/** The most telling comes first. */
export function statusLags({ lag, cursors = [], log = {}, progress = {} }: LagStatus): Lag[] {
  const { percent, bytesTotal, bytesDone = 0, hitsTotal, hitsDone = 0, rowsEstimated, rowsDone = 0 } = progress;
  const seconds = [...cursors, log].flatMap(({ lagSeconds }) => lagSeconds ?? []);
  const lags: Lag[] = [];
  if (lag !== undefined) lags.push({ value: lag, unit: "records" });
  if (bytesTotal !== undefined) lags.push({ value: percent === 100 ? 0 : bytesTotal - bytesDone, unit: "bytes" });
  if (hitsTotal !== undefined) lags.push({ value: Math.max(0, hitsTotal - hitsDone), unit: "records" });
  // A load that has passed its estimate is still not over.
  if (rowsEstimated !== undefined && percent !== 100) {
    lags.push({ value: Math.max(1, rowsEstimated - rowsDone), unit: "rows" });
  }
  if (seconds.length > 0) lags.push({ value: Math.max(...seconds), unit: "seconds" });
  return lags;
}
