// Every record that a source has had, with the marks that model.ts reads.
import { dayOf, hasIds, isFlawed, isSql } from "./model.ts";

export function openHistory(shape) {
  const records = [];
  let inSnapshot;
  let isCaughtUp = false;

  function withdraw(some) {
    isCaughtUp = false;
    for (const record of some) record.withdrawn = true;
  }

  return {
    records,
    withdraw,
    /** Whether a sync has seen the source as it now is. */
    isCaughtUp: () => isCaughtUp,
    add(key, row, marks) {
      isCaughtUp = false;
      records.push({ key, row, isNew: true, ...marks });
      return records.at(-1);
    },
    expire(some) {
      // Under Replace, the index holds what the files hold now.
      if (shape.target === "Replace") withdraw(some);
      for (const record of some) Object.assign(record, { expired: true, unsure: record.unsure || !record.read });
    },
    erase(day) {
      for (const record of records.filter(({ row }) => row && dayOf(row) === day)) {
        const isLatest = !hasIds(shape) || records.findLast(({ key }) => key === record.key) === record;
        // A sweep may write a row again, and a replay may write a dead letter, which that index never had.
        const mayReturn = isSql(shape) || (isLatest && isFlawed(record.row));
        record[record.read && !mayReturn ? "erased" : "unsure"] = true;
      }
    },
    caughtUp() {
      isCaughtUp = true;
      for (const record of records) Object.assign(record, { read: true, isNew: false });
    },
    snapshot() {
      inSnapshot = new Set(records.filter(({ read, erased }) => read && !erased));
    },
    restore() {
      isCaughtUp = false;
      for (const record of records) {
        if (record.erased) Object.assign(record, { erased: false, unsure: true });
        if (!inSnapshot.has(record)) Object.assign(record, { read: false, lost: record.expired });
      }
    },
  };
}
