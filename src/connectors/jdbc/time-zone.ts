import { Fault, messageOf } from "../../core/fault.ts";
import { checkTimeZone } from "../../transforms/date.ts";
import type { JdbcEndpoint } from "./schema.ts";
import { parseJdbcUrl } from "./url.ts";

/** `path` is the field that names the Connection. */
export function zoneInUrl(jdbc: JdbcEndpoint, path: string): string | undefined {
  try {
    const { timeZone } = parseJdbcUrl(jdbc);
    if (timeZone !== undefined) checkTimeZone(timeZone, "spec.jdbc.url");
    return timeZone;
  } catch (error) {
    const message = `${path}: Connection "${jdbc.name}" is invalid. ${messageOf(error)}`;
    throw new Fault("environment", "ReferenceNotReady", message);
  }
}
