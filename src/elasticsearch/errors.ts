// Turns the server's errors into Faults. Only what is listed here blames a record; on anything else the sync retries.
import { type Blame, credentialsRefused, excerpt, Fault } from "../core/fault.ts";

/** The client's ErrorCause, but for `type`, which an error given as plain text lacks. */
export interface ServerError {
  type?: string;
  reason?: string | null;
  caused_by?: ServerError;
  header?: { processor_type?: unknown };
}

/** An error status from the server, for a request or for one item of a bulk. */
export class Refusal extends Fault {
  readonly status: number;
  readonly type: string;
  /** The server's own words. */
  readonly detail: string;

  constructor(rule: Rule, subject: string, status: number, error: ServerError) {
    const detail = excerpt(explain(error), 700);
    const where = rule.blame === "record" ? fieldIn(detail) : undefined;
    super(rule.blame, rule.reason, rule.message(subject, detail || `HTTP ${status}`), where);
    this.status = status;
    this.type = error.type ?? "";
    this.detail = detail;
  }
}

function explain(error: ServerError): string {
  const reasons = new Set<string>();
  for (let cause: ServerError | undefined = error; cause; cause = cause.caused_by) {
    // A shard that is not available quotes the request, with its document.
    reasons.add((cause.reason ?? cause.type ?? "").replace(/^\[\d+:\d+\] |, request: \[.*/gs, ""));
  }
  return [...reasons].join(": ");
}

// The server names the field before it quotes an id or a value, so only the start of its text is looked at.
const FIELD_NAMED =
  /^(?:failed to parse:? )*(?:(?:field|mapper|object mapping for|can't merge a non object mapping|DocValuesField|Contexts are mandatory .*?field|mapping set to strict, dynamic introduction of) [["]|Document contains at least one immense term in field=")(?<field>[^\]"]{1,200})[\]"](?: of type \[(?<type>\w+)\])?/;

function fieldIn(detail: string): string | undefined {
  const { field, type } = FIELD_NAMED.exec(detail)?.groups ?? {};
  return field && `field "${field}"${type ? ` of type ${type}` : ""}`;
}

/** The path of the field that the server refused a document for, if it said. */
export const fieldOf = ({ where = "" }: Fault): string | undefined => /^field "(.*)"/.exec(where)?.[1];

interface Rule {
  blame: Blame;
  reason: string;
  /** Tested against "<status> <type>: <reasons>". */
  pattern: RegExp;
  message: (subject: string, detail: string) => string;
}

const retryable = (reason: string, pattern: RegExp, message: Rule["message"]): Rule => ({
  blame: "environment",
  reason,
  pattern,
  message,
});
const RESUMES = "the sync then resumes by itself.";

// Anchored, because a reason can quote a record's own text.
const RULES: Rule[] = [
  retryable("AuthenticationFailed", /^401/, (subject) => credentialsRefused(subject).message),
  retryable(
    "TargetDiskFull",
    /^\d+ cluster_block_exception.*(flood.stage|disk usage|allow.delete)/s,
    (subject) =>
      `${subject} refuses writes: a node's disk is past the flood-stage watermark. Free disk space or add a data node; ${RESUMES}`,
  ),
  retryable(
    "TargetBlocked",
    /^\d+ (cluster_block|index_closed)_exception/,
    (subject, detail) => `${subject} is blocked (${detail}). Lift the block; ${RESUMES}`,
  ),
  retryable(
    "AccessDenied",
    /^403/,
    (subject, detail) => `${subject} denies access (${detail}). Grant the user that privilege.`,
  ),
  retryable(
    "TargetMissing",
    /^404 index_not_found/,
    (subject, detail) => `${subject}: ${detail}. Create it; ${RESUMES}`,
  ),
  retryable(
    "TargetOverloaded",
    /^429/,
    (subject) => `${subject} keeps rejecting requests as too many. Lower batch.concurrency or add capacity.`,
  ),
  retryable(
    "ServerUnavailable",
    /^50[234]/,
    (subject, detail) => `${subject} is unavailable (${detail}). Check the cluster's health.`,
  ),
  retryable(
    "FieldLimitReached",
    /^400 \w+: (failed to parse: )*Limit of (total|nested) fields/,
    (subject, detail) =>
      `${subject} has too many fields (${detail}). Raise that limit in the index's settings; ${RESUMES}`,
  ),
  {
    blame: "spec",
    reason: "InvalidSpec",
    pattern: /^400 \w+: only write ops with an op_type of create/,
    message: (subject) => `spec.target.action: ${subject} is a data stream, which takes only Create.`,
  },
];

const MAPPING_CONFLICT =
  /^(mapper \[.*\] cannot be changed from type|Mapper for \[.*\] conflicts|can't merge a non object)/s;

/** Two shards may each guess a type for a new field at once. The document that lost may fit the type that won. */
export const mayBeMappingRace = (error: ServerError): boolean =>
  error.type === "illegal_argument_exception" && MAPPING_CONFLICT.test(explain(error));

const RECORD_FAULTS = [
  /^400 (document_parsing|mapper_parsing|strict_dynamic_mapping|routing_missing|x_content_parse|json_parse)_exception/,
  /^400 illegal_argument_exception: (Document contains at least one immense term|DocValuesField .* is too large)/s,
  /^400 illegal_argument_exception: (Contexts are mandatory|startOffset must be|Inconsistency of field data)/,
  /^400 illegal_argument_exception: (Limit of mapping depth|field name cannot|object field starting or ending)/,
];
const PROCESSOR_FAULT =
  /^(400 (illegal_argument|script)|\d+ fail_processor)_exception: (?!pipeline with id|Pipeline processor configured|compile error)/;
const REJECTED: Rule = {
  blame: "record",
  reason: "DocumentRejected",
  pattern: /^/,
  message: (subject, detail) => `${subject} rejects the document: ${detail}.`,
};
const UNKNOWN = retryable("ServerRefused", /^/, (subject, detail) => `${subject} refused a request (${detail}).`);

/** An item's error may quote its id or its values, and so is cut short, unless it is one of these. */
const ABOUT_THE_INDEX =
  /^(pipeline with id|Pipeline processor configured|no write index|Validation Failed|Invalid index)/;
const UNKNOWN_OF_ITEM = retryable("ServerRefused", /^/, (subject, detail) =>
  UNKNOWN.message(subject, ABOUT_THE_INDEX.test(detail) ? detail : detail.replace(/[[{("'`:].*/s, "…")),
);

const signature = (status: number, error: ServerError): string => `${status} ${error.type ?? ""}: ${explain(error)}`;

export function requestRefusal(subject: string, status: number, error: ServerError = {}): Refusal {
  const text = signature(status, error);
  return new Refusal(RULES.find(({ pattern }) => pattern.test(text)) ?? UNKNOWN, subject, status, error);
}

/** The refusal of one item of a bulk request, which alone can be a record's fault. */
export function itemRefusal(
  subject: string,
  status: number,
  error: ServerError,
  { hasPipeline = false, acceptsOthers = false } = {},
): Refusal {
  const refusal = requestRefusal(subject, status, error);
  if (refusal.reason !== UNKNOWN.reason) return refusal;
  // OpenSearch does not say that an error came from a processor.
  const patterns = hasPipeline || error.header?.processor_type ? [...RECORD_FAULTS, PROCESSOR_FAULT] : RECORD_FAULTS;
  const isRecordFault =
    mayBeMappingRace(error) ||
    patterns.some((pattern) => pattern.test(signature(status, error))) ||
    (acceptsOthers && status === 400 && !ABOUT_THE_INDEX.test(refusal.detail));
  return new Refusal(isRecordFault ? REJECTED : UNKNOWN_OF_ITEM, subject, status, error);
}

/** The server reports such an item as a success. */
export function divertedToFailureStore(subject: string): Fault {
  const message = `${subject} rejects the document, and has put it in its failure store, which gives the cause.`;
  return new Fault("record", "DocumentRejected", message);
}

export function isRefusal(error: unknown, status: number): error is Refusal {
  return error instanceof Refusal && error.status === status;
}

/** For `catch`: gives undefined for a Refusal with one of these statuses, and throws anything else. */
export function ignoreRefusal(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!statuses.some((status) => isRefusal(error, status))) throw error;
  };
}
