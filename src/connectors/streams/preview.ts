// A stream's part in `tributary preview`, and a sample file as its messages.
import type { Target } from "../../api/target.ts";
import { at } from "../../core/collections.ts";
import { unlessRejected } from "../../core/fault.ts";
import type { Document } from "../../core/json.ts";
import type { Records, Traceable } from "../../core/records.ts";
import { isJsonObject } from "../../formats/json-syntax.ts";
import { jsonMessages, jsonValueOf } from "../../formats/messages.ts";
import type { ScanContext } from "./ports.ts";

/** Reads records for `tributary preview`. It stores no position, joins no group and takes no message from anyone. */
export interface SourcePreview<Spec = object, Endpoints = object, Plan = Spec> {
  /** Decodes a file that stands in for the source. It asks no server. */
  sample(spec: Spec, bytes: Buffer, target: Target): AsyncIterable<Records> | Iterable<Records>;
  /** The records that a new sync would read first. The caller stops after `limit`. Absent if senders push to the source. */
  first?(plan: Plan, endpoints: Endpoints, context: PreviewContext): AsyncIterable<Records>;
}

export interface PreviewContext extends ScanContext {
  limit: number;
  warn: (text: string) => void;
}

/** One message a line. Where `isJson`, the file may also be one indented object, or an array of them. */
export function messagesIn(bytes: Buffer, isJson: boolean): Buffer[] {
  const lines = bytes
    .toString("latin1")
    .replace(/^\xEF\xBB\xBF/, "")
    .split(/\r?\n/)
    .flatMap((line) => (line ? Buffer.from(line, "latin1") : []));
  const whole =
    isJson && !lines.every((line) => isJsonObject(line)) ? unlessRejected(() => jsonValueOf(bytes)) : undefined;
  return whole ? [whole].flat().map((value) => Buffer.from(JSON.stringify(value))) : lines;
}

/** `meta` is what the real source would tell of each message, beside its time and offset. */
export function sampled(messages: Buffer[], meta: Document): Traceable {
  const timestamp = new Date().toISOString();
  return {
    count: messages.length,
    id: () => "",
    raw: (record) => at(messages, record),
    meta: (offset) => ({ ...meta, offset, timestamp }),
  };
}

export const ofJsonLines: SourcePreview = {
  sample: (_, bytes) => [jsonMessages(sampled(messagesIn(bytes, true), { path: "/", tag: "sample" }))],
};
