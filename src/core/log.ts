import { pino } from "pino";

/** JSON lines on standard error. Log a Diagnosis or a message, never a request or a client's settings. */
export const log = pino(
  { base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
  process.stderr,
);
