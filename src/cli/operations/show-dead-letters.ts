import { excerpt, isBlamedOn } from "../../core/fault.ts";
import { plural } from "../../core/units.ts";
import { type DeadLetterEntry, DeadLetterStore } from "../../state/dead-letter-store.ts";
import { type AccessOptions, locateSync, withDeadLetterStore } from "./dead-letter-access.ts";
import { printable } from "./terminal.ts";

const SHOWN_CHARACTERS = 2000;
const OTHER_WAYS =
  "Showing records needs the Connection's Secret and a way to its Elasticsearch. Use --search-url for another address, or -f for manifests with credentials of your own.";

interface Options extends AccessOptions {
  sync: string;
  ids: string[];
  reason?: string;
  limit: number;
  output?: "json";
}

interface Group {
  reason: string;
  count: number;
  deadLetters: DeadLetterEntry[];
}

async function groupsIn(store: DeadLetterStore, { reason: wanted, ids, limit }: Options): Promise<Group[]> {
  const selection = { reason: wanted, ids: ids.length > 0 ? ids : undefined };
  return Array.fromAsync((await store.counts(selection)).reasons, async ({ reason, count }) => ({
    reason,
    count,
    deadLetters: await store.newest({ ...selection, reason }, selection.ids?.length ?? limit),
  }));
}

function linesOf({
  id,
  time,
  position,
  items,
  message,
  note,
  truncated,
  raw,
  rawBase64,
  decoded,
  withheld,
}: DeadLetterEntry): string[] {
  const record = raw ?? decoded ?? (rawBase64 && `base64 ${rawBase64}`);
  const fields = {
    time,
    position: JSON.stringify(position),
    items: items?.join(", "),
    message,
    note,
    [truncated && !withheld ? "beginning" : "record"]: record,
    withheld: withheld && "whatever remove or keep may drop",
  };
  const lines = Object.entries(fields).flatMap(([name, text]) =>
    text ? `    ${name}: ${excerpt(text, SHOWN_CHARACTERS)}` : [],
  );
  return [`  ${id}`, ...lines].map(printable);
}

export default async function show(options: Options, signal: AbortSignal): Promise<number> {
  const located = await locateSync(options);
  const groups = await withDeadLetterStore(located, options, signal, (store) => groupsIn(store, options)).catch(
    (error: unknown) => {
      throw isBlamedOn("environment", error) && !options.filename
        ? new Error(`${error.message}\n${OTHER_WAYS}`)
        : error;
    },
  );
  if (options.output) {
    console.log(
      JSON.stringify(
        groups.flatMap(({ deadLetters }) => deadLetters),
        null,
        2,
      ),
    );
  }
  for (const { reason, count, deadLetters } of options.output ? [] : groups) {
    console.log(
      `${printable(reason)}: ${plural(count, "dead letter")}${deadLetters.length < count ? `, the newest ${deadLetters.length} shown` : ""}`,
    );
    console.log(deadLetters.flatMap(linesOf).join("\n"));
  }
  if (groups.length === 0) console.error("There are no such dead letters.");
  return groups.length === 0 && options.ids.length > 0 ? 1 : 0;
}
