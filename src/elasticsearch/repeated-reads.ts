// Tells whether a server would still answer some reads as it did, in far fewer requests than the reads took.
import { hash } from "node:crypto";
import type { ReadSecret } from "../api/connection.ts";
import { chunks } from "../core/collections.ts";
import { type Answered, type Request, SearchClient, type SearchTimeouts } from "./client.ts";
import type { SearchEndpoint } from "./endpoint.ts";

/** The calls that change nothing, and whose replies hold no timing. */
const REPEATABLE = new Set<string | undefined>([
  "cluster.health",
  "count",
  "indices.get",
  "indices.get_index_template",
  "indices.get_settings",
  "indices.stats",
  "mget",
]);
const DOCUMENTS_AT_ONCE = 200;

/** One document of a multi-get, or any other request whole. */
type Question = { document: object } | { request: Request };

export interface Read {
  endpoint: SearchEndpoint;
  question: Question;
  /** Equal for equal questions. */
  key: string;
  /** A digest of the answer. */
  answer: string;
}

const digestOf = (text: string | Buffer): string => hash("sha1", text, "base64");

const documentDigests = (reply: Buffer): string[] =>
  (JSON.parse(reply.toString()) as { docs: object[] }).docs.map((document) => digestOf(JSON.stringify(document)));

/** Only a multi-get with no options can be merged with others. */
function documentsOf({ name, path, query, body }: Request): object[] | undefined {
  const isPlain = name === "mget" && path === "/_mget" && Object.keys(query).length === 0;
  return isPlain ? (body as { docs?: object[] }).docs : undefined;
}

/** Undefined unless every call was a read that can be repeated, and succeeded. */
export function readsIn(calls: Answered[]): Read[] | undefined {
  const reads: Read[] = [];
  for (const { endpoint, request, reply } of calls) {
    if (!reply || !REPEATABLE.has(request.name)) return undefined;
    const documents = documentsOf(request);
    const questions = documents?.map((document) => ({ document })) ?? [{ request }];
    const answers = documents ? documentDigests(reply) : [digestOf(reply)];
    for (const [place, question] of questions.entries()) {
      reads.push({ endpoint, question, key: digestOf(JSON.stringify(question)), answer: answers[place] ?? "" });
    }
  }
  return reads;
}

/** Asks one server each distinct question once. One whose request fails gets no answer. */
async function answersFrom(client: SearchClient, reads: Read[]): Promise<Map<string, string | undefined>> {
  const answers = new Map<string, string | undefined>();
  const documents: { key: string; document: object }[] = [];
  const requests: (() => Promise<unknown>)[] = [];
  for (const [key, question] of new Map(reads.map((read) => [read.key, read.question]))) {
    if ("document" in question) documents.push({ key, ...question });
    else requests.push(async () => answers.set(key, digestOf(await client.exchange(question.request))));
  }
  for (const some of chunks(documents, DOCUMENTS_AT_ONCE)) {
    const body = { docs: some.map(({ document }) => document) };
    requests.push(async () => {
      const digests = documentDigests(await client.exchange({ method: "POST", path: "/_mget", query: {}, body }));
      for (const [place, { key }] of some.entries()) answers.set(key, digests[place]);
    });
  }
  await Promise.allSettled(requests.map((request) => request()));
  return answers;
}

/** Gives the reads that are still answered alike. All must be of one namespace, where a Connection's name is unique. */
export async function stillTrue(reads: Read[], readSecret: ReadSecret, timeouts: SearchTimeouts): Promise<Set<Read>> {
  const byServer = Map.groupBy(reads, ({ endpoint }) => endpoint.name);
  const found = byServer.values().map(async (own) => {
    const [{ endpoint }] = own as [Read];
    using client = new SearchClient(endpoint, readSecret, timeouts);
    const answers = await answersFrom(client, own);
    return own.filter(({ key, answer }) => answers.get(key) === answer);
  });
  return new Set((await Promise.all(found)).flat());
}
