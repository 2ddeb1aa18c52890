import type * as Pino from "pino";
import { onFirstUse, requirePackage } from "./lazy.ts";

const LEVELS = ["info", "warn", "error", "silent"] as const;
type Level = (typeof LEVELS)[number];

const logger = onFirstUse(() => {
  const { pino, stdTimeFunctions } = requirePackage("pino") as typeof Pino;
  return pino(
    { base: null, timestamp: stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    process.stderr,
  );
});

const writer =
  (level: Level) =>
  (...line: [message: string] | [fields: object, message: string]): void => {
    if (LEVELS.indexOf(level) >= LEVELS.indexOf(log.level)) logger()[level](...(line as [string]));
  };

/** JSON lines on standard error. Log a Diagnosis or a message, never a request or a client's settings. */
export const log = { level: "info" as Level, info: writer("info"), warn: writer("warn"), error: writer("error") };
