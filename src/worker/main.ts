import { readFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { type ReadSecret, secretText } from "../api/connection.ts";
import { serveJson } from "../core/http.ts";
import { log } from "../core/log.ts";
import type { Surroundings } from "./delivery.ts";
import type { Report } from "./persist.ts";
import { type Assignment, ASSIGNMENT_FILE, secretFile, STATUS_PORT, type WorkerStatus } from "./pod-contract.ts";

export interface WorkerOptions {
  /** Where the assignment and the Secrets are mounted. */
  folder: string;
  address: string;
  pod: number;
}

/** A pod loads only the code of its own kind. */
async function runAssignment(
  assignment: Assignment,
  { address, pod }: WorkerOptions,
  surroundings: Surroundings,
): Promise<void> {
  if ("errands" in assignment) return (await import("./letters/pod.ts")).runErrandPod(assignment.plan, surroundings);
  const { plan } = assignment;
  const run = "run" in assignment ? assignment.run : 0;
  switch (plan.kind) {
    case "HdfsToEsSync":
      return (await import("./files/pod.ts")).runFilePod({ plan, run, pod }, surroundings);
    case "EsToHdfsSync":
      return (await import("./exports/pod.ts")).runExportPod({ plan, run, pod }, surroundings);
    case "EsIndex":
      return (await import("./migration/pod.ts")).runMigrationPod({ plan, pod }, surroundings);
    case "JdbcSync":
      return (await import("./sql/pod.ts")).runSqlPod({ plan, once: false }, surroundings);
    case "StreamIngest": {
      const seat = process.env.HOSTNAME ?? hostname();
      return (await import("./streams/pod.ts")).runStreamPod({ plan, once: false, address, seat }, surroundings);
    }
  }
}

export async function runWorker(options: WorkerOptions, signal: AbortSignal): Promise<void> {
  const { folder, address, pod } = options;
  const assignment = JSON.parse(await readFile(join(folder, ASSIGNMENT_FILE), "utf8")) as Assignment;
  const readSecret: ReadSecret = async (reference) => secretText(await readFile(join(folder, secretFile(reference))));
  const status: WorkerStatus = {};
  let ready: object | undefined;
  const report: Report = (fault) => {
    if (!fault) ready = {};
    if (fault && fault.message !== status.fault?.message) log.warn(fault, "Waiting");
    if (!fault && status.fault) log.info("Resumed");
    status.fault = fault;
  };

  using server = new DisposableStack();
  server.use(await serveJson(address, STATUS_PORT, { "/status": () => status, "/ready": () => ready }));
  log.info({ sync: assignment.plan.identity, pod }, "Started");
  await runAssignment(assignment, options, { readSecret, report, signal });
  log.info("Finished");
}
