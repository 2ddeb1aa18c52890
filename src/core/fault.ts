import { log } from "./log.ts";

/**
 * Who is at fault, which decides what happens next. A `record` becomes a dead letter. A `file` is reported, and the
 * others are still read. For the `environment`, the sync waits and retries. For the `spec`, it stalls until an edit.
 */
export type Blame = "record" | "file" | "environment" | "spec";

export interface Diagnosis {
  blame: Blame;
  /** Stable enough to alert on. */
  reason: string;
  /** The cause, then the remedy. It holds no clock time or attempt count, so an unchanged fault writes no status. */
  message: string;
}

export class Fault extends Error implements Diagnosis {
  readonly blame: Blame;
  readonly reason: string;
  /** Declared again because `Error.message` is not enumerable, and so would be lost when a Fault is sent as JSON. */
  override readonly message: string;
  /**
   * For a record's fault: the step or field at fault, with no value. Its `message` may quote the record, and so goes
   * only to a dead letter.
   */
  readonly where?: string;

  constructor(blame: Blame, reason: string, message: string, where?: string) {
    super(message);
    this.where = where;
    this.message = message;
    this.blame = blame;
    this.reason = reason;
  }
}

export function invalidSpec(path: string, problem: string): Fault {
  return new Fault("spec", "InvalidSpec", `${path}: ${problem}`);
}

export function invalidRecord(problem: string): Fault {
  return new Fault("record", "InvalidRecord", problem);
}

export function unreadableFile(problem: string): Fault {
  return new Fault("file", "FileUnreadable", problem);
}

export function credentialsRefused(subject: string): Fault {
  return new Fault(
    "environment",
    "AuthenticationFailed",
    `${subject} refuses its credentials. Check the username and the Secret.`,
  );
}

export function isBlamedOn(blame: Blame, error: unknown): error is Fault {
  return error instanceof Fault && error.blame === blame;
}

export const isAccessDenied = (error: unknown): boolean => error instanceof Fault && error.reason === "AccessDenied";

/** Returns undefined if `compute` throws a Fault that blames the record. */
export function unlessRejected<Result>(compute: () => Result): Result | undefined {
  try {
    return compute();
  } catch (error) {
    if (isBlamedOn("record", error)) return undefined;
    throw error;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const logged = new WeakSet<Error>();

/** An unrecognised error blames the environment, since waiting loses nothing. */
export function diagnose(error: unknown): Diagnosis {
  if (error instanceof Fault) return { blame: error.blame, reason: error.reason, message: error.message };
  if (error instanceof Error && error.name !== "AbortError" && !logged.has(error)) {
    logged.add(error);
    log.error({ stack: error.stack }, "Unexpected error");
  }
  return { blame: "environment", reason: "UnexpectedError", message: messageOf(error) };
}

/** Shortens outside text for a message. */
export function excerpt(text: string, length = 300): string {
  return text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;
}

const REQUEST_REFUSED = "RequestRefused";

/** A one-off request that cannot be carried out. It ends the request, and never stalls the sync. */
export const refused = (problem: string): Fault => new Fault("spec", REQUEST_REFUSED, problem);

export const isRefused = (error: unknown): error is Fault => error instanceof Fault && error.reason === REQUEST_REFUSED;
